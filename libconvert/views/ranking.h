/* The main event's weight by function, line, file, module or thread. */
#pragma once

#include "transform/comparison.h"
#include "views/view.h"

struct ranked_row {
    /* The key. Texts are in the ranking's pool, and a member that rows are not split by is 0. */
    uint32_t name; /* for a function, this is its label */
    uint32_t file_key;
    int32_t line_key; /* in a comparison, from the function's start */

    uint32_t bare_name;              /* without the file or module that a label adds */
    uint32_t module;                 /* 0 if it lies in several, and in a comparison */
    uint32_t file, line, start_line; /* those of the new side, if it has the row */
    bool is_script;
    struct tally_cell self, total; /* of the new side */
    struct change self_change, total_change;
};

struct ranking {
    struct string_pool texts; /* printable */
    TABLE(struct ranked_row, line_key) rows;
    struct ranked_row all;
};

/* Call ranking_deinit whether or not this succeeds. A comparison is sorted by size of change. */
MUST_CHECK pconv_error *ranking_init(struct ranking *ranking, const pconv_profile *view,
                                     enum row_key by, enum row_order order);
void ranking_deinit(struct ranking *ranking);

static inline const char *ranking_text(const struct ranking *ranking, uint32_t id)
{
    return pool_text(&ranking->texts, id);
}
