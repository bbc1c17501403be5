#include "views/call_tree.h"

#include "base/sort.h"
#include "views/timeline.h"

#include <math.h>

uint64_t width_of_share(uint64_t whole, double share)
{
    return (uint64_t)fmin(ceil(share * (double)whole), 0x1p63);
}

static void sum_up(struct call_tree *tree)
{
    for (struct call_node *node = vec_last(&tree->nodes); node > tree->nodes.items; node--)
        weights_add(&tree->nodes.items[node->parent].total, node->total);
}

/* A branch that may become a node. */
struct bud {
    struct branch branch;
    uint32_t parent;
};

/* A heap, with the widest first. */
typedef VEC(struct bud) bud_heap;

static pconv_error *heap_add(bud_heap *heap, struct bud bud)
{
    size_t at = heap->count;
    TRY(vec_push(heap, bud));
    for (; at && heap->items[(at - 1) / 2].branch.width < bud.branch.width; at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = bud;
    return NULL;
}

static struct bud heap_take(bud_heap *heap)
{
    struct bud *buds = heap->items, widest = buds[0], last = buds[--heap->count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        __builtin_prefetch(buds + MIN(4 * child + 3, heap->count));
        child += child + 1 < heap->count && buds[child + 1].branch.width > buds[child].branch.width;
        if (buds[child].branch.width <= last.branch.width)
            break;
        buds[at] = buds[child];
    }
    buds[at] = last;
    return widest;
}

struct growth {
    struct call_tree *tree;
    struct tree_limits limits;
    struct branching branching;
    bud_heap buds;
    branch_list children;
    uint64_t too_narrow; /* enough buds are at least this wide; 0 if that is not known */
};

static void growth_deinit(struct growth *growth)
{
    branching_deinit(&growth->branching);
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
                branching_weigh(&growth->branching, bud.branch.first, bud.branch.end));
}

/* In the order of their walkers, which spares most misses of the processor's caches. */
static pconv_error *leave_all_out(struct growth *growth, bud_heap *buds)
{
    VEC_EACH (bud, buds)
        bud->branch.width = bud->branch.first; /* the key */
    TRY(vec_sort_by_key(buds));
    VEC_EACH (bud, buds)
        leave_out(growth, *bud);
    return NULL;
}

/* A tree may have millions of narrow calls, which would fill the heap for nothing. */
static pconv_error *thin_out(struct growth *growth)
{
    AUTO_FREE bud_heap all = growth->buds;
    growth->buds = (bud_heap){0};
    while (growth->buds.count < growth->limits.most)
        TRY(vec_push(&growth->buds, heap_take(&all)));
    growth->too_narrow = vec_last(&growth->buds)->branch.width;
    return leave_all_out(growth, &all);
}

/* Makes a node of the bud, and leaves its children in the list. */
static pconv_error *add_node(struct growth *growth, struct bud bud)
{
    struct call_tree *tree = growth->tree;
    struct branch branch = bud.branch;
    struct weights own = branching_weigh(&growth->branching, branch.first, branch.going_on);
    TRY(vec_push(&tree->nodes,
                 (struct call_node){bud.parent, branch.text, branch.caption, branch.is_recursive,
                                    own.value, own.base_value, own, branch.width}));
    growth->children.count = 0;
    return branch_split(&growth->branching, branch, &growth->children);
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
            TRY(heap_add(&growth->buds, next));
    }
    bool is_crowded = growth->buds.count / 4 > growth->limits.most;
    return is_crowded && !is_widest(tree, growth->buds.items->branch.width) ? thin_out(growth)
                                                                            : NULL;
}

pconv_error *call_tree_init(struct call_tree *tree, const pconv_profile *view,
                            struct tree_shape shape, struct tree_limits limits)
{
    *tree = (struct call_tree){0};
    SCOPED(growth_deinit) struct growth growth = {tree, limits};
    TRY(branching_init(&growth.branching, view, shape, &tree->captions));
    TRY(open_bud(&growth, (struct bud){growth.branching.root, NO_ID}));
    while (growth.buds.count && is_wanted(&growth, growth.buds.items->branch.width))
        TRY(open_bud(&growth, heap_take(&growth.buds)));
    TRY(leave_all_out(&growth, &growth.buds));
    sum_up(tree);
    return NULL;
}

struct chart {
    struct call_tree *tree;
    const pconv_profile *view;
    bool is_reversed;
    uint32_t thread, thread_text; /* of the previous sample */
    caption_ids captions;
    VEC(uint32_t) path; /* the nodes of the previous sample */
    size_t level;
    int64_t position;
};

static void chart_deinit(struct chart *chart)
{
    free(chart->captions.items);
    free(chart->path.items);
}

static pconv_error *descend(struct chart *chart, uint32_t text, uint32_t caption)
{
    struct call_tree *tree = chart->tree;
    size_t level = chart->level++;
    if (level < chart->path.count && tree->nodes.items[chart->path.items[level]].text == text)
        return NULL;
    chart->path.count = level;
    TRY(vec_push(&tree->nodes,
                 (struct call_node){level ? chart->path.items[level - 1] : 0, text, caption}));
    TRY(vec_push(&chart->path, (uint32_t)tree->nodes.count - 1));
    return vec_push(&tree->starts, chart->position);
}

static pconv_error *descend_thread(struct chart *chart, uint32_t thread)
{
    const pconv_profile *view = chart->view;
    if (thread != chart->thread)
        TRY(captions_intern_thread(&chart->tree->captions, view->profile,
                                   &view->profile->threads.items[thread], view->options->group_by,
                                   &chart->thread_text));
    chart->thread = thread;
    return chart->thread_text ? descend(chart, chart->thread_text, NO_ID) : NULL;
}

static pconv_error *add_to_chart(struct chart *chart, struct sample sample)
{
    struct captions *captions = &chart->tree->captions;
    chart->level = 0;
    TRY(chart->is_reversed ? NULL : descend_thread(chart, sample.thread));
    TRY(captions_of_stack(captions, chart->view->profile, sample.stack, &chart->captions));
    for (size_t i = 0, count = chart->captions.count; i < count; i++) {
        uint32_t caption = chart->captions.items[chart->is_reversed ? count - 1 - i : i];
        TRY(descend(chart, captions->list.items[caption].text, caption));
    }
    if (!chart->captions.count) {
        uint32_t unknown;
        TRY(captions_intern(captions, UNKNOWN_CAPTION, &unknown));
        TRY(descend(chart, unknown, NO_ID));
    }
    TRY(chart->is_reversed ? descend_thread(chart, sample.thread) : NULL);
    chart->path.count = chart->level;
    weights_add_sample(&chart->tree->nodes.items[*vec_last(&chart->path)].total, chart->view,
                       &sample);
    chart->position += MAX(view_value(chart->view, &sample), 0);
    return NULL;
}

pconv_error *call_tree_init_in_time_order(struct call_tree *tree, const pconv_profile *view,
                                          bool is_reversed)
{
    *tree = (struct call_tree){0};
    SCOPED(chart_deinit) struct chart chart = {tree, view, is_reversed, NO_ID};
    SCOPED(lanes_deinit) struct lanes lanes = {0};
    TRY(captions_init(&tree->captions, view->profile, caption_style_of(view, false)));
    TRY(lanes_init(&lanes, view));
    TRY(vec_push(&tree->nodes, (struct call_node){.parent = NO_ID, .caption = NO_ID}));
    TRY(vec_push(&tree->starts, 0));
    for (size_t i = 0; i < lanes.moments.count; i++)
        TRY(add_to_chart(&chart, lanes_sample(&lanes, i)));
    for (struct call_node *node = vec_last(&tree->nodes); node > tree->nodes.items; node--) {
        node->self = node->total.value;
        node->width += weights_width(node->total);
        tree->nodes.items[node->parent].width += node->width;
    }
    sum_up(tree);
    return NULL;
}

void call_tree_deinit(struct call_tree *tree)
{
    captions_deinit(&tree->captions);
    free(tree->nodes.items);
    free(tree->starts.items);
}
