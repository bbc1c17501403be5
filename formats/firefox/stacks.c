#include "formats/firefox/stacks.h"

void firefox_stacks_deinit(struct firefox_stacks *stacks)
{
    pool_deinit(&stacks->chains);
    void *blocks[] = {stacks->stack_of_row, stacks->frame_of_chain.items, stacks->frames.items,
                      stacks->chain.items,  stacks->lines.items,          stacks->text.data};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

static int64_t caller_of(const struct firefox_stacks *stacks, int64_t row)
{
    int64_t offset = firefox_cell(stacks, STACK_PREFIX_OFFSET, row);
    return offset == NO_CELL ? firefox_cell(stacks, STACK_PREFIX, row)
           : offset > 0      ? row - offset
                             : NO_CELL;
}

static pconv_error *end_chain(struct firefox_stacks *stacks)
{
    uint32_t id;
    bool is_leaf = !stacks->frames.count;
    TRY(vec_push(&stacks->chain, is_leaf));
    TRY(pool_intern_bytes(&stacks->chains, (const char *)stacks->chain.items,
                          stacks->chain.count-- * sizeof(int64_t), &id));
    if (id > stacks->frame_of_chain.count) {
        TRY(vec_push(&stacks->frame_of_chain, 0));
        TRY(firefox_add_chain(stacks, is_leaf, vec_last(&stacks->frame_of_chain)));
    }
    stacks->chain.count = 0;
    return vec_push(&stacks->frames, stacks->frame_of_chain.items[id - 1]);
}

/* A caller's row comes before its callee's, so the walk ends. */
static pconv_error *list_frames(struct firefox_stacks *stacks, int64_t row, bool *is_whole)
{
    for (int64_t callee = NO_CELL, caller; row != NO_CELL; row = caller) {
        int64_t frame = firefox_cell(stacks, STACK_FRAME, row);
        caller = caller_of(stacks, row);
        TRY(builder_count_steps(stacks->builder, 1));
        if (!(*is_whole = frame != NO_CELL && caller < row))
            return NULL;
        bool is_label = firefox_is_label_of(stacks, frame, callee);
        callee = frame;
        if (is_label)
            continue;
        TRY(vec_push(&stacks->chain, frame));
        if (firefox_is_inlined(stacks, frame) && caller != NO_CELL)
            continue;
        TRY(end_chain(stacks));
        if (!(*is_whole = *vec_last(&stacks->frames) != NO_ID))
            return NULL;
    }
    return NULL;
}

pconv_error *firefox_add_stack(struct firefox_stacks *stacks, int64_t row, uint32_t *stack)
{
    size_t rows = MAX(stacks->own->columns[STACK_FRAME].count,
                      stacks->process->shared.columns[STACK_FRAME].count);
    if (!stacks->stack_of_row)
        TRY_ALLOC(stacks->stack_of_row = calloc(rows + 1, sizeof *stacks->stack_of_row));
    *stack = NO_ID;
    if (row != NO_CELL && (uint64_t)row >= rows)
        return NULL;
    uint32_t *known = &stacks->stack_of_row[row == NO_CELL ? rows : (size_t)row];
    if (!*known) {
        bool is_whole = true;
        stacks->frames.count = stacks->chain.count = 0;
        TRY(list_frames(stacks, row, &is_whole));
        if (is_whole)
            TRY(builder_add_stack(stacks->builder, &stacks->frames, stack));
        *known = *stack + 1;
    }
    *stack = *known - 1;
    return NULL;
}
