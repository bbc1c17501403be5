#include "formats/flamegraph/layout.h"

#include "base/sort.h"

#include <math.h>

typedef VEC(uint32_t) frame_ids;

pconv_error *least_width_of(uint64_t *widths, size_t count, size_t most, uint64_t *least)
{
    if (count <= most)
        return NULL;
    TRY(sort_by_key(widths, count, sizeof *widths));
    /* Frames as wide as the whole graph stay, however deep the stack. */
    *least = MAX(*least, MIN(widths[count - most - 1] + 1, widths[count - 1]));
    return NULL;
}

static void sum_up(const struct call_tree *tree, struct box *boxes)
{
    for (uint32_t id = (uint32_t)tree->nodes.count; id-- > 0;) {
        const struct call_node *node = &tree->nodes.items[id];
        struct box *box = &boxes[id];
        *box = (struct box){
            id, .width = box->width + (uint64_t)MAX(MAX(node->self, node->base_self), 0),
            box->total + node->self, box->base_total + node->base_self,
            box->samples + node->samples};
        if (!id)
            break;
        struct box *parent = &boxes[node->parent];
        *parent = (struct box){.width = parent->width + box->width,
                               parent->total + box->total,
                               parent->base_total + box->base_total,
                               parent->samples + box->samples};
    }
}

/* By parent, then as they are drawn. */
static int compare_siblings(const void *a, const void *b, void *context)
{
    const struct call_tree *tree = context;
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    const struct call_node *nodes = tree->nodes.items;
    if (nodes[left].parent != nodes[right].parent)
        return COMPARE(nodes[left].parent, nodes[right].parent);
    return tree->starts.count ? COMPARE(left, right)
                              : strcmp(pool_text(&tree->captions.texts, nodes[left].text),
                                       pool_text(&tree->captions.texts, nodes[right].text));
}

static pconv_error *choose_nodes(struct call_tree *tree, const struct box *boxes, uint64_t least,
                                 size_t most, frame_ids *chosen)
{
    AUTO_FREE VEC(uint64_t) widths = {0};
    for (size_t id = 1; id < tree->nodes.count; id++)
        if (boxes[id].width >= least)
            TRY(vec_push(&widths, boxes[id].width));
    TRY(least_width_of(widths.items, widths.count, most, &least));
    for (uint32_t id = 1; id < tree->nodes.count; id++)
        if (boxes[id].width >= least)
            TRY(vec_push(chosen, id));
    if (chosen->count)
        qsort_r(chosen->items, chosen->count, sizeof *chosen->items, compare_siblings, tree);
    return NULL;
}

pconv_error *layout_init(struct layout *layout, const pconv_profile *view, double least_share,
                         size_t most)
{
    struct call_tree *tree = &layout->tree;
    TRY(call_tree_init(tree, view,
                       (struct tree_shape){.is_reversed = view->options->reverse,
                                           .in_time_order = view->options->flamechart}));
    AUTO_FREE struct box *boxes = calloc(tree->nodes.count, sizeof *boxes);
    AUTO_FREE uint32_t *last_child =
        calloc(tree->nodes.count, sizeof *last_child); /* in `chosen`, plus one */
    AUTO_FREE frame_ids chosen = {0}, waiting = {0};
    TRY_ALLOC(boxes && last_child);
    sum_up(tree, boxes);
    TRY(choose_nodes(tree, boxes,
                     (uint64_t)fmin(fmax(ceil(least_share * (double)boxes->width), 1), 0x1p63),
                     most, &chosen));
    uint64_t next_start = 0;
    for (uint32_t i = 0; i < chosen.count; i++) {
        uint32_t id = chosen.items[i], parent = tree->nodes.items[id].parent;
        next_start = last_child[parent] ? next_start : boxes[parent].start;
        boxes[id].start = tree->starts.count ? (uint64_t)tree->starts.items[id] : next_start;
        boxes[id].depth = boxes[parent].depth + 1;
        layout->deepest = MAX(layout->deepest, boxes[id].depth);
        next_start += boxes[id].width;
        last_child[parent] = i + 1;
    }
    TRY(vec_push(&waiting, 0));
    while (waiting.count) {
        uint32_t id = waiting.items[--waiting.count];
        TRY(vec_push(&layout->boxes, boxes[id]));
        for (uint32_t i = last_child[id];
             i-- > 0 && tree->nodes.items[chosen.items[i]].parent == id;)
            TRY(vec_push(&waiting, chosen.items[i]));
    }
    return NULL;
}

void layout_deinit(struct layout *layout)
{
    call_tree_deinit(&layout->tree);
    free(layout->boxes.items);
}
