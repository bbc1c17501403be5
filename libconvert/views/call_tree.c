#include "views/call_tree.h"

#include "views/growth.h"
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

pconv_error *call_tree_init(struct call_tree *tree, const pconv_profile *view,
                            struct tree_shape shape, struct tree_limits limits)
{
    *tree = (struct call_tree){0};
    SCOPED(branching_deinit) struct branching branching = {0};
    TRY(branching_init(&branching, view, shape, &tree->captions));
    SCOPED(growth_deinit) struct growth growth = {tree, limits, {&branching, view->threads}};
    TRY(growth_start(&growth));
    TRY(growth_go_on_in_shares(&growth, limits.may_be_passed ? view->threads : 1));
    growth_end(&growth);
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
