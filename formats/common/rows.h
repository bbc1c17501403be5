/*
 * Lines of text that each hold a name. A file or a pipe gets whole names. On a terminal they are
 * shortened to fit its width, and names that would then look alike get a part that tells them
 * apart.
 */
#pragma once

#include "base/string_pool.h"
#include "io/sink.h"
#include "views/view.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_RED,
    STYLE_GREEN,
    STYLE_BLUE,
};

/* A name that waits to be fitted. */
struct waiting_name {
    size_t at; /* in the text */
    uint32_t whole, shown;
    size_t columns;
};

/* Write to `text`, and call rows_add_name for the names. */
struct rows {
    struct text text;
    pconv_sink *sink;
    struct terminal terminal;
    struct string_pool names;
    VEC(struct waiting_name) waiting;
};

struct rows rows_for(const pconv_profile *view, pconv_sink *sink);
void rows_deinit(struct rows *rows);

/* Whether the terminal has room only for the most important columns. */
static inline bool rows_are_narrow(const struct rows *rows)
{
    return rows->terminal.columns && rows->terminal.columns < 120;
}

/* The style lasts until the next call. It has no effect without colour. */
void rows_set_style(struct rows *rows, enum style style);
/* Appends a space and a share of 7 columns, coloured by its size. */
void rows_add_percent(struct rows *rows, double percent);

/* Ends the line with a printable name and a remark, which is left out if there is no room for it.
 */
MUST_CHECK pconv_error *rows_add_name(struct rows *rows, const char *name, enum style style,
                                      const char *remark);

MUST_CHECK pconv_error *rows_write(struct rows *rows);
