/* The main event's weight by function, line, file, module or thread. */
#pragma once

#include "transform/comparison.h"
#include "views/view.h"

struct ranked_row {
    /* The key. Texts are in the ranking's pool, and a member that rows are not split by is 0. */
    uint32_t name; /* for a function, this is its label */
    uint32_t file_key;
    int32_t line_key;         /* in a comparison, from the function's start */
    uint32_t instruction_key; /* with rows by address, the text of its distance or its address */

    uint32_t bare_name;              /* without the file or module that a label adds */
    uint32_t module;                 /* 0 if it lies in several, and in a comparison */
    uint32_t file, line, start_line; /* those of the new side, if it has the row */
    uint64_t address; /* as its file was linked, where that is known; else its offset */
    bool is_script;
    bool is_peeked;                /* --peek matches it */
    uint32_t first_number;         /* that it had before the rows were sorted */
    struct tally_cell self, total; /* of the new side */
    struct change self_change, total_change;
};

/* The samples in which one row directly calls another, each counted once. */
struct ranked_call {
    uint64_t key;   /* twice the number of the peeked row, plus one if `other` is its caller */
    uint32_t other; /* the number of a row */
    struct tally_cell weight;
    struct change change;
};

struct call_span {
    const struct ranked_call *first, *end;
};

struct ranking {
    struct string_pool texts; /* printable */
    TABLE(struct ranked_row, instruction_key) rows;
    VEC(struct ranked_call) calls; /* only those of peeked rows */
    struct ranked_row all;
};

/* Call ranking_deinit whether or not this succeeds. A comparison is sorted by size of change. */
MUST_CHECK pconv_error *ranking_init(struct ranking *ranking, const pconv_profile *view,
                                     enum row_key by, enum row_order order);
/* The same with the options' rows and order, and with the calls of the rows that --peek matches. */
MUST_CHECK pconv_error *ranking_init_as_asked(struct ranking *ranking, const pconv_profile *view);
void ranking_deinit(struct ranking *ranking);

/* The callers or the callees of a peeked row, from the heaviest. */
struct call_span ranking_calls(const struct ranking *ranking, const struct ranked_row *row,
                               bool of_callers);

static inline enum row_key row_key_asked(const struct render_options *options)
{
    return options->lines && options->by == BY_FUNCTION ? BY_LINE : options->by;
}

static inline const char *ranking_text(const struct ranking *ranking, uint32_t id)
{
    return pool_text(&ranking->texts, id);
}
