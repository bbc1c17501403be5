#include "views/call_tree.h"

#include "views/timeline.h"

/* The last stack of a thread. Its next one mostly starts the same way, and those steps are free. */
struct trail {
    struct stack stack;
    uint32_t root;
    VEC(uint32_t) nodes; /* where each frame led, root first */
};

#define TRAILS 16

struct planting {
    struct call_tree *tree;
    const pconv_profile *view;
    struct tree_shape shape;
    uint32_t *thread_texts; /* plus one; 0 until known */
    struct trail trails[TRAILS];

    /* In time order. */
    VEC(uint32_t) path; /* of the last sample */
    size_t level;
    int64_t position;
};

static void planting_deinit(struct planting *planting)
{
    free(planting->thread_texts);
    free(planting->path.items);
    for (size_t i = 0; i < TRAILS; i++)
        free(planting->trails[i].nodes.items);
}

static pconv_error *descend(struct planting *planting, uint32_t text, uint32_t caption,
                            uint32_t *node)
{
    struct call_tree *tree = planting->tree;
    struct call_node child = {*node, text, caption};
    if (LIKELY(!planting->shape.in_time_order))
        return table_intern(&tree->nodes, &child, node);
    size_t level = planting->level++;
    if (level == planting->path.count ||
        tree->nodes.items[planting->path.items[level]].text != text) {
        planting->path.count = level;
        TRY(vec_push(&planting->path, (uint32_t)tree->nodes.count));
        TRY(vec_push(&tree->nodes, child));
        TRY(vec_push(&tree->starts, planting->position));
    }
    *node = planting->path.items[level];
    return NULL;
}

static inline pconv_error *descend_frame(struct planting *planting, uint32_t frame, uint32_t *node)
{
    const struct captions *captions = &planting->tree->captions;
    const uint32_t *starts =
        &captions->starts[planting->view->profile->frames.items[frame].location];
    for (uint32_t step = 0; step < starts[1] - starts[0]; step++) {
        uint32_t caption = planting->shape.is_reversed ? starts[0] + step : starts[1] - 1 - step;
        TRY(descend(planting, captions->list.items[caption].text, caption, node));
    }
    return NULL;
}

static pconv_error *descend_thread(struct planting *planting, uint32_t thread, uint32_t *node)
{
    const pconv_profile *view = planting->view;
    uint32_t *text = &planting->thread_texts[thread];
    if (!*text) {
        TRY(captions_intern_thread(&planting->tree->captions, view->profile,
                                   &view->profile->threads.items[thread], view->options->group_by,
                                   text));
        ++*text;
    }
    return *text > 1 ? descend(planting, *text - 1, NO_ID, node) : NULL;
}

static pconv_error *descend_stack(struct planting *planting, struct stack stack,
                                  struct trail *trail, uint32_t *node)
{
    uint32_t shared = 0, most = trail->root == *node && !planting->shape.in_time_order
                                    ? MIN(stack.depth, trail->stack.depth)
                                    : 0;
    while (shared < most && stack.frames[stack.depth - 1 - shared] ==
                                trail->stack.frames[trail->stack.depth - 1 - shared])
        shared++;
    trail->stack = stack;
    trail->root = *node;
    trail->nodes.count = shared;
    *node = shared ? *vec_last(&trail->nodes) : *node;
    for (uint32_t depth = stack.depth - shared; depth-- > 0;) {
        TRY(descend_frame(planting, stack.frames[depth], node));
        TRY(vec_push(&trail->nodes, *node));
    }
    return NULL;
}

static pconv_error *plant(struct planting *planting, const struct sample *sample)
{
    const pconv_profile *view = planting->view;
    struct stack stack = view->profile->stacks.items[sample->stack];
    bool is_reversed = planting->shape.is_reversed;
    uint32_t node = 0, unknown;
    planting->level = 0;
    if (!is_reversed) {
        TRY(descend_thread(planting, sample->thread, &node));
        TRY(descend_stack(planting, stack, &planting->trails[sample->thread % TRAILS], &node));
    }
    for (uint32_t depth = 0; is_reversed && depth < stack.depth; depth++)
        TRY(descend_frame(planting, stack.frames[depth], &node));
    if (!stack.depth) {
        TRY(captions_intern(&planting->tree->captions, UNKNOWN_CAPTION, &unknown));
        TRY(descend(planting, unknown, NO_ID, &node));
    }
    if (is_reversed)
        TRY(descend_thread(planting, sample->thread, &node));

    struct call_node *leaf = &planting->tree->nodes.items[node];
    bool is_base = sample->event != view->main_event;
    *(is_base ? &leaf->base_self : &leaf->self) += view_value(view, sample);
    leaf->samples +=
        is_base ? 0 : event_samples(view->profile, view_event(view), sample->count, sample->weight);
    leaf->has_samples = true;
    planting->path.count = MIN(planting->path.count, planting->level);
    planting->position += is_base ? 0 : MAX(view_value(view, sample), 0);
    return NULL;
}

static pconv_error *plant_in_time_order(struct planting *planting)
{
    SCOPED(lanes_deinit) struct lanes lanes = {0};
    TRY(lanes_init(&lanes, planting->view));
    TRY(vec_push(&planting->tree->starts, 0));
    for (size_t i = 0; i < lanes.moments.count; i++) {
        struct sample sample = lanes_sample(&lanes, i);
        TRY(plant(planting, &sample));
    }
    return NULL;
}

pconv_error *call_tree_init(struct call_tree *tree, const pconv_profile *view,
                            struct tree_shape shape)
{
    const struct profile *profile = view->profile;
    *tree = (struct call_tree){0};
    TRY(captions_init(&tree->captions, profile, caption_style_of(view, shape.folded)));
    TRY(vec_push(&tree->nodes, (struct call_node){.parent = NO_ID, .caption = NO_ID}));
    SCOPED(planting_deinit)
    struct planting planting = {tree, view, shape,
                                calloc(profile->threads.count + 1, sizeof(uint32_t))};
    TRY_ALLOC(planting.thread_texts);
    if (shape.in_time_order)
        return plant_in_time_order(&planting);
    VEC_EACH (sample, &profile->samples)
        if (sample->event == view->main_event || sample->event == view->base_event)
            TRY(plant(&planting, sample));
    index_deinit(&tree->nodes.index);
    return NULL;
}

void call_tree_deinit(struct call_tree *tree)
{
    captions_deinit(&tree->captions);
    table_deinit(&tree->nodes);
    free(tree->starts.items);
}
