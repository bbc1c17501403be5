#include "formats/flamegraph/layout.h"

#include "base/sort.h"

/* A node that gets a box. */
struct choice {
    uint64_t parent; /* the key */
    uint32_t node;
};

typedef VEC(struct choice) choice_list;

pconv_error *least_width_of(uint64_t *widths, size_t count, size_t most, uint64_t *least)
{
    if (count <= most)
        return NULL;
    TRY(sort_by_key(widths, count, sizeof *widths));
    /* Frames as wide as the whole graph stay, however deep the stack. */
    *least = MAX(*least, MIN(widths[count - most - 1] + 1, widths[count - 1]));
    return NULL;
}

static int compare_names(const void *a, const void *b, void *context)
{
    const struct call_tree *tree = context;
    const struct call_node *nodes = tree->nodes.items;
    return strcmp(pool_text(&tree->captions.texts, nodes[((const struct choice *)a)->node].text),
                  pool_text(&tree->captions.texts, nodes[((const struct choice *)b)->node].text));
}

/* By parent, then as they are drawn. A flame chart has its siblings in that order already. */
static pconv_error *sort_choices(struct call_tree *tree, choice_list *chosen)
{
    TRY(vec_sort_by_key(chosen));
    for (size_t first = 0, end = 0; first < chosen->count && !tree->starts.count; first = end) {
        while (end < chosen->count && chosen->items[end].parent == chosen->items[first].parent)
            end++;
        if (end - first > 1)
            qsort_r(chosen->items + first, end - first, sizeof *chosen->items, compare_names, tree);
    }
    return NULL;
}

static pconv_error *choose_nodes(struct call_tree *tree, uint64_t least, size_t most,
                                 choice_list *chosen)
{
    const struct call_node *nodes = tree->nodes.items;
    AUTO_FREE VEC(uint64_t) widths = {0};
    for (size_t id = 1; id < tree->nodes.count; id++)
        if (nodes[id].width >= least)
            TRY(vec_push(&widths, nodes[id].width));
    TRY(least_width_of(widths.items, widths.count, most, &least));
    for (uint32_t id = 1; id < tree->nodes.count; id++)
        if (nodes[id].width >= least)
            TRY(vec_push(chosen, (struct choice){nodes[id].parent, id}));
    return sort_choices(tree, chosen);
}

static struct box box_of(const struct call_tree *tree, uint32_t id, uint32_t depth, uint64_t end)
{
    const struct call_node *node = &tree->nodes.items[id];
    return (struct box){id,
                        depth,
                        tree->starts.count ? (uint64_t)tree->starts.items[id] : end - node->width,
                        node->width,
                        node->total.value,
                        node->total.base_value,
                        node->total.samples};
}

pconv_error *layout_init(struct layout *layout, const pconv_profile *view, double least_share,
                         size_t most)
{
    struct call_tree *tree = &layout->tree;
    bool is_reversed = view->options->reverse;
    /* The one call more shows which of the narrowest are tied, and so all have to go. */
    TRY(view->options->flamechart
            ? call_tree_init_in_time_order(tree, view, is_reversed)
            : call_tree_init(
                  tree, view, (struct tree_shape){.is_reversed = is_reversed},
                  (struct tree_limits){least_share, .most = most + 1, .may_be_passed = true}));
    const struct call_node *nodes = tree->nodes.items;
    AUTO_FREE uint32_t *last_child = calloc(tree->nodes.count, sizeof *last_child);
    AUTO_FREE choice_list chosen = {0};
    AUTO_FREE VEC(struct box) waiting = {0};
    TRY_ALLOC(last_child);
    TRY(choose_nodes(tree, MAX(width_of_share(nodes->width, least_share), 1), most, &chosen));
    for (uint32_t i = 0; i < chosen.count; i++)
        last_child[chosen.items[i].parent] = i + 1;
    TRY(vec_push(&waiting, box_of(tree, 0, 0, nodes->width)));
    while (waiting.count) {
        struct box box = waiting.items[--waiting.count];
        TRY(vec_push(&layout->boxes, box));
        layout->deepest = MAX(layout->deepest, box.depth);
        uint32_t first = last_child[box.node];
        uint64_t end = box.start;
        while (first && chosen.items[first - 1].parent == box.node)
            end += nodes[chosen.items[--first].node].width;
        for (uint32_t i = last_child[box.node]; i-- > first;
             end -= nodes[chosen.items[i].node].width)
            TRY(vec_push(&waiting, box_of(tree, chosen.items[i].node, box.depth + 1, end)));
    }
    layout->is_whole = !tree->is_pruned && layout->boxes.count == tree->nodes.count;
    return NULL;
}

void layout_deinit(struct layout *layout)
{
    call_tree_deinit(&layout->tree);
    free(layout->boxes.items);
}
