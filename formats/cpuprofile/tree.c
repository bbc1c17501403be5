#include "formats/cpuprofile/tree.h"

void v8_tree_deinit(struct v8_tree *tree)
{
    table_deinit(&tree->nodes);
    free(tree->ticks.items);
    free(tree->samples.items);
    free(tree->deltas.items);
    free(tree->lines.items);
}

void v8_tree_clear(struct v8_tree *tree)
{
    if (tree->nodes.count)
        table_clear(&tree->nodes);
    tree->ticks.count = tree->samples.count = tree->deltas.count = tree->lines.count = 0;
    tree->start = tree->end = 0;
}

pconv_error *v8_tree_add_node(struct v8_tree *tree, struct v8_node node)
{
    uint32_t at;
    TRY(table_intern(&tree->nodes, &node, &at));
    struct v8_node *known = &tree->nodes.items[at];
    int64_t parent = node.parent == NO_NODE ? known->parent : node.parent;
    if (node.is_listed)
        *known = node;
    known->parent = parent;
    return NULL;
}

/* A list that is too short is padded, so that it does not shift those of later chunks. */
static pconv_error *append_column(v8_numbers *column, size_t before, const v8_numbers *added,
                                  size_t most)
{
    while (added->count && column->count < before)
        TRY(vec_push(column, 0));
    return vec_append(column, added->items, MIN(added->count, most));
}

pconv_error *v8_tree_append(struct v8_tree *tree, const struct v8_tree *chunk)
{
    tree->start = tree->start ? tree->start : chunk->start;
    tree->end = MAX(tree->end, chunk->end);
    VEC_EACH (listed, &chunk->nodes) {
        struct v8_node node = *listed;
        node.ticks += tree->ticks.count;
        node.ticks_end += tree->ticks.count;
        TRY(v8_tree_add_node(tree, node));
    }
    TRY(vec_append(&tree->ticks, chunk->ticks.items, chunk->ticks.count));
    TRY(append_column(&tree->deltas, tree->samples.count, &chunk->deltas, chunk->samples.count));
    TRY(append_column(&tree->lines, tree->samples.count, &chunk->lines, chunk->samples.count));
    return vec_append(&tree->samples, chunk->samples.items, chunk->samples.count);
}

static pconv_error *gather_frames(const struct v8_tree *tree, pconv_builder *builder, int64_t id,
                                  frame_list *frames, bool *is_whole)
{
    frames->count = 0;
    size_t steps = 0;
    for (*is_whole = false; steps < tree->nodes.count && !*is_whole; steps++) {
        uint32_t at = table_find(&tree->nodes, &id);
        if (at == NO_ID || !tree->nodes.items[at].is_listed)
            break;
        const struct v8_node *node = &tree->nodes.items[at];
        if (node->frame != NO_ID)
            TRY(vec_push(frames, node->frame));
        id = node->parent;
        *is_whole = id == NO_NODE;
    }
    frames->count = *is_whole ? frames->count : 0;
    return builder_count_steps(builder, steps - frames->count);
}

void v8_stacks_deinit(struct v8_stacks *stacks)
{
    table_deinit(&stacks->known);
    free(stacks->frames.items);
}

pconv_error *v8_stacks_find(struct v8_stacks *stacks, const struct v8_tree *tree,
                            pconv_builder *builder, struct v8_stack *stack)
{
    uint32_t at = table_find(&stacks->known, stack);
    if (at != NO_ID) {
        *stack = stacks->known.items[at];
        return NULL;
    }
    TRY(gather_frames(tree, builder, stack->node, &stacks->frames, &stack->is_whole));
    /* V8 gives a built-in function the line of its caller, but such a function has no line to move.
     */
    if (stack->line && stacks->frames.count)
        TRY(builder_move_to_line(builder, stack->line, stacks->frames.items));
    TRY(builder_add_stack(builder, &stacks->frames, &stack->id));
    return table_intern(&stacks->known, stack, &at);
}
