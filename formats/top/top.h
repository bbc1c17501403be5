#pragma once

#include "formats/common/rows.h"
#include "formats/format.h"
#include "views/ranking.h"

const char *top_key_name(enum row_key by);

/* Appends "cpu-clock: 1.2 s in 4,800 samples", without a line end. */
void top_add_headline(struct text *text, const pconv_profile *view);

/* The columns that the table, --peek, the tree and the instructions share. */
int top_quantity_width(const struct rows *rows);
void top_add_quantity(struct rows *rows, const pconv_profile *view, int64_t value);
/* The two sides and their difference. The second adds the noise, and a mark if the change exceeds
 * it. */
void top_add_plain_change(struct rows *rows, const pconv_profile *view, struct change change);
void top_add_change(struct rows *rows, const pconv_profile *view, struct change change);
/* The heading of the first of those. */
void top_add_change_heading(struct rows *rows);

/* Ends the line with the row's name, and where it lies. */
MUST_CHECK pconv_error *top_add_name(struct rows *rows, const pconv_profile *view,
                                     const struct ranking *ranking, const struct ranked_row *row,
                                     enum style style);

/* peek.c. It adds the number of matching rows that are beyond the limit to *left_out. */
MUST_CHECK pconv_error *peek_add_rows(struct rows *rows, const pconv_profile *view,
                                      const struct ranking *ranking, size_t *left_out);
