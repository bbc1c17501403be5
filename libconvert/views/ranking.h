/* The main event's weight by function, line, file, module or thread. */
#pragma once

#include "transform/comparison.h"
#include "views/view.h"

struct ranked_row {
    /* In the ranking's own strings. What a row is not told apart by is 0. */
    uint32_t name; /* of a function, its label */
    uint32_t file_key;
    int32_t line_key; /* in a comparison, from the function's start */

    uint32_t bare_name;              /* without what tells it from its namesakes */
    uint32_t module;                 /* 0 if it lies in several, and in a comparison */
    uint32_t file, line, start_line; /* of the later side, where it has the row */
    bool is_script;
    struct tally_cell self, total; /* of the later side */
    struct change self_change, total_change;
};

struct ranking {
    struct string_pool texts; /* printable */
    TABLE(struct ranked_row, line_key) rows;
    struct ranked_row all;
};

/* Call ranking_deinit whether or not this succeeds. In a comparison the order is by the size of the
 * change. */
MUST_CHECK pconv_error *ranking_init(struct ranking *ranking, const pconv_profile *view,
                                     enum row_key by, enum row_order order);
void ranking_deinit(struct ranking *ranking);

static inline const char *ranking_text(const struct ranking *ranking, uint32_t id)
{
    return pool_text(&ranking->texts, id);
}
