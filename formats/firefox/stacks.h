/* From the rows of a stack table to the builder's stacks. */
#pragma once

#include "formats/firefox/document.h"
#include "ingest/reader.h"

/* Set the first three members and zero the rest. It serves all threads that share its tables. */
struct firefox_stacks {
    pconv_builder *builder;
    const struct firefox_process *process;
    const struct firefox_tables
        *own;                  /* a table that these lack is among the process's shared ones */
    uint32_t *stack_of_row;    /* plus one; 0 until it is known */
    struct string_pool chains; /* each is the rows of a frame and of those inlined into it */
    frame_list frame_of_chain, frames;
    VEC(int64_t) chain;
    VEC(struct line_spec) lines;
    struct text text;
};

void firefox_stacks_deinit(struct firefox_stacks *stacks);

/* The row may be NO_CELL. Sets *stack to NO_ID if the tables do not hold all of it. */
MUST_CHECK pconv_error *firefox_add_stack(struct firefox_stacks *stacks, int64_t row,
                                          uint32_t *stack);

static inline int64_t column_cell(const column *cells, int64_t row)
{
    return (uint64_t)row < cells->count ? cells->items[row] : NO_CELL;
}

static inline int64_t firefox_cell(const struct firefox_stacks *stacks, enum column_name name,
                                   int64_t row)
{
    const column *own = &stacks->own->columns[name];
    return column_cell(own->count ? own : &stacks->process->shared.columns[name], row);
}

/* frames.c. These take rows of the frame table. */
bool firefox_is_inlined(const struct firefox_stacks *stacks, int64_t frame);
/* samply shows a JavaScript function twice: as a label, and as the generated code under it. */
bool firefox_is_label_of(const struct firefox_stacks *stacks, int64_t frame, int64_t callee);
/* Adds `chain`, which runs from the innermost. Sets *frame to NO_ID if the tables lack some of it.
 */
MUST_CHECK pconv_error *firefox_add_chain(struct firefox_stacks *stacks, bool is_leaf,
                                          uint32_t *frame);
