#include "views/call_tree.h"

#include "views/timeline.h"

/* A thread's previous stack. The next one mostly shares its root end, which needs no look-ups. */
struct trail {
    struct stack stack;
    uint32_t root;
    VEC(uint32_t) nodes; /* the node that each frame reached, root first */
};

#define TRAILS 16

struct tree_builder {
    struct call_tree *tree;
    const pconv_profile *view;
    struct tree_shape shape;
    uint32_t *thread_texts; /* by thread: its caption plus one, or 0 until that is known */
    struct trail trails[TRAILS];

    /* Only for a tree in time order. */
    VEC(uint32_t) path; /* the nodes of the previous sample */
    size_t level;
    int64_t position;
};

static void tree_builder_deinit(struct tree_builder *builder)
{
    free(builder->thread_texts);
    free(builder->path.items);
    for (size_t i = 0; i < TRAILS; i++)
        free(builder->trails[i].nodes.items);
}

static pconv_error *descend(struct tree_builder *builder, uint32_t text, uint32_t caption,
                            uint32_t *node)
{
    struct call_tree *tree = builder->tree;
    struct call_node child = {*node, text, caption};
    struct call_node *parent = &tree->nodes.items[*node];
    if (builder->shape.merges_recursion && parent->text == text && parent->caption != NO_ID &&
        caption != NO_ID && *pool_text(&tree->captions.texts, text) != '[') {
        parent->is_recursive = true;
        return NULL;
    }
    if (LIKELY(!builder->shape.in_time_order))
        return table_intern(&tree->nodes, &child, node);
    size_t level = builder->level++;
    if (level == builder->path.count ||
        tree->nodes.items[builder->path.items[level]].text != text) {
        builder->path.count = level;
        TRY(vec_push(&builder->path, (uint32_t)tree->nodes.count));
        TRY(vec_push(&tree->nodes, child));
        TRY(vec_push(&tree->starts, builder->position));
    }
    *node = builder->path.items[level];
    return NULL;
}

static inline pconv_error *descend_frame(struct tree_builder *builder, uint32_t frame,
                                         uint32_t *node)
{
    const struct captions *captions = &builder->tree->captions;
    const uint32_t *starts =
        &captions->starts[builder->view->profile->frames.items[frame].location];
    for (uint32_t step = 0; step < starts[1] - starts[0]; step++) {
        uint32_t caption = builder->shape.is_reversed ? starts[0] + step : starts[1] - 1 - step;
        TRY(descend(builder, captions->list.items[caption].text, caption, node));
    }
    return NULL;
}

static pconv_error *descend_thread(struct tree_builder *builder, uint32_t thread, uint32_t *node)
{
    const pconv_profile *view = builder->view;
    uint32_t *text = &builder->thread_texts[thread];
    if (!*text) {
        TRY(captions_intern_thread(&builder->tree->captions, view->profile,
                                   &view->profile->threads.items[thread], view->options->group_by,
                                   text));
        ++*text;
    }
    return *text > 1 ? descend(builder, *text - 1, NO_ID, node) : NULL;
}

static pconv_error *descend_stack(struct tree_builder *builder, struct stack stack,
                                  struct trail *trail, uint32_t *node)
{
    uint32_t shared = 0, most = trail->root == *node && !builder->shape.in_time_order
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
        TRY(descend_frame(builder, stack.frames[depth], node));
        TRY(vec_push(&trail->nodes, *node));
    }
    return NULL;
}

static pconv_error *add_sample(struct tree_builder *builder, const struct sample *sample)
{
    const pconv_profile *view = builder->view;
    struct stack stack = view->profile->stacks.items[sample->stack];
    bool is_reversed = builder->shape.is_reversed;
    uint32_t node = 0, unknown;
    builder->level = 0;
    if (!is_reversed) {
        TRY(descend_thread(builder, sample->thread, &node));
        TRY(descend_stack(builder, stack, &builder->trails[sample->thread % TRAILS], &node));
    }
    for (uint32_t depth = 0; is_reversed && depth < stack.depth; depth++)
        TRY(descend_frame(builder, stack.frames[depth], &node));
    if (!stack.depth) {
        TRY(captions_intern(&builder->tree->captions, UNKNOWN_CAPTION, &unknown));
        TRY(descend(builder, unknown, NO_ID, &node));
    }
    if (is_reversed)
        TRY(descend_thread(builder, sample->thread, &node));

    struct call_node *leaf = &builder->tree->nodes.items[node];
    bool is_base = sample->event != view->main_event;
    *(is_base ? &leaf->base_self : &leaf->self) += view_value(view, sample);
    leaf->samples +=
        is_base ? 0 : event_samples(view->profile, view_event(view), sample->count, sample->weight);
    leaf->has_samples = true;
    builder->path.count = MIN(builder->path.count, builder->level);
    builder->position += is_base ? 0 : MAX(view_value(view, sample), 0);
    return NULL;
}

static pconv_error *add_in_time_order(struct tree_builder *builder)
{
    SCOPED(lanes_deinit) struct lanes lanes = {0};
    TRY(lanes_init(&lanes, builder->view));
    TRY(vec_push(&builder->tree->starts, 0));
    for (size_t i = 0; i < lanes.moments.count; i++) {
        struct sample sample = lanes_sample(&lanes, i);
        TRY(add_sample(builder, &sample));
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
    SCOPED(tree_builder_deinit)
    struct tree_builder builder = {tree, view, shape,
                                   calloc(profile->threads.count + 1, sizeof(uint32_t))};
    TRY_ALLOC(builder.thread_texts);
    if (shape.in_time_order)
        return add_in_time_order(&builder);
    VEC_EACH (sample, &profile->samples)
        if (view_shows(view, sample))
            TRY(add_sample(&builder, sample));
    index_deinit(&tree->nodes.index);
    return NULL;
}

void call_tree_deinit(struct call_tree *tree)
{
    captions_deinit(&tree->captions);
    table_deinit(&tree->nodes);
    free(tree->starts.items);
}
