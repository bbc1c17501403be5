#include "views/growth.h"

pconv_error *bud_heap_add(bud_heap *heap, struct bud bud)
{
    size_t at = heap->count;
    TRY(vec_push(heap, bud));
    for (; at && heap->items[(at - 1) / 2].branch.width < bud.branch.width; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = bud;
    return NULL;
}

struct bud bud_heap_take(bud_heap *heap)
{
    struct bud *buds = heap->items, widest = buds[0], last = buds[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && buds[child + 1].branch.width > buds[child].branch.width;
        if (buds[child].branch.width <= last.branch.width)
            break;
        buds[at] = buds[child];
    }
    buds[at] = last;
    return widest;
}

void growth_deinit(struct growth *growth)
{
    splitter_deinit(&growth->splitter);
    free(growth->buds.items);
    free(growth->children.items);
}

static bool is_widest(const struct call_tree *tree, uint64_t width)
{
    return tree->nodes.count < 2 || width == tree->nodes.items[1].width;
}

static bool is_wanted(const struct growth *growth, uint64_t width)
{
    const struct call_tree *tree = growth->tree;
    if (tree->nodes.count <= growth->limits.fewest)
        return true;
    return width >= width_of_share(tree->nodes.items->width, growth->limits.least_share) &&
           (tree->nodes.count <= growth->limits.most || is_widest(tree, width));
}

static void leave_out(struct growth *growth, struct bud bud)
{
    growth->tree->is_pruned = true;
    weights_add(&growth->tree->nodes.items[bud.parent].total,
                branching_weigh(growth->splitter.branching, bud.branch.first, bud.branch.end));
}

static void leave_all_out(struct growth *growth, const bud_heap *buds)
{
    const size_t ahead = 8;
    for (size_t i = 0; i < buds->count; i++) {
        if (i + ahead < buds->count)
            branch_prefetch_weights(growth->splitter.branching, &buds->items[i + ahead].branch);
        leave_out(growth, buds->items[i]);
    }
}

/* A tree may have millions of narrow calls, which would fill the heap for nothing. */
static pconv_error *thin_out(struct growth *growth)
{
    AUTO_FREE bud_heap all = growth->buds;
    growth->buds = (bud_heap){0};
    while (growth->buds.count < growth->limits.most)
        TRY(vec_push(&growth->buds, bud_heap_take(&all)));
    growth->too_narrow = vec_last(&growth->buds)->branch.width;
    leave_all_out(growth, &all);
    return NULL;
}

/* Makes a node of the bud, and leaves its children in the list. */
static pconv_error *add_node(struct growth *growth, struct bud bud)
{
    struct call_tree *tree = growth->tree;
    struct branch branch = bud.branch;
    struct weights own = branching_weigh(growth->splitter.branching, branch.first, branch.going_on);
    TRY(vec_push(&tree->nodes,
                 (struct call_node){bud.parent, branch.text, branch.caption, branch.is_recursive,
                                    own.value, own.base_value, own, branch.width}));
    growth->children.count = 0;
    return branch_split(&growth->splitter, branch, &growth->children);
}

static pconv_error *open_bud(struct growth *growth, struct bud bud)
{
    struct call_tree *tree = growth->tree;
    TRY(add_node(growth, bud));
    /* An only child that is as wide comes next, while its stacks are in the processor's caches. */
    while (growth->children.count == 1 && growth->children.items->width == bud.branch.width &&
           is_wanted(growth, bud.branch.width))
        TRY(add_node(growth,
                     (struct bud){*growth->children.items, (uint32_t)tree->nodes.count - 1}));
    VEC_EACH (child, &growth->children) {
        struct bud next = {*child, (uint32_t)tree->nodes.count - 1};
        if (growth->too_narrow && child->width <= growth->too_narrow)
            leave_out(growth, next);
        else
            TRY(bud_heap_add(&growth->buds, next));
    }
    bool is_crowded = growth->buds.count / 4 > growth->limits.most;
    return is_crowded && !is_widest(tree, growth->buds.items->branch.width) ? thin_out(growth)
                                                                            : NULL;
}

static bool wants_next_bud(const struct growth *growth)
{
    return growth->buds.count && is_wanted(growth, growth->buds.items->branch.width);
}

pconv_error *growth_start(struct growth *growth)
{
    TRY(open_bud(growth, (struct bud){growth->splitter.branching->root, NO_ID}));
    if (growth->tree->nodes.count == 1 && wants_next_bud(growth))
        TRY(open_bud(growth, bud_heap_take(&growth->buds)));
    return NULL;
}

pconv_error *growth_go_on(struct growth *growth, uint64_t least_width)
{
    while (wants_next_bud(growth) && growth->buds.items->branch.width >= least_width)
        TRY(open_bud(growth, bud_heap_take(&growth->buds)));
    return NULL;
}

void growth_end(struct growth *growth)
{
    leave_all_out(growth, &growth->buds);
}
