#include "profile/call_tree.h"

/* The last stack of a thread. Its next one mostly starts the same way, and those steps are free. */
struct trail {
    struct stack stack;
    uint32_t root;
    VEC(uint32_t) nodes; /* where each frame led, root first */
};

#define TRAILS 16

struct planting {
    struct call_tree *tree;
    const struct profile *profile;
    uint32_t *thread_roots; /* 0 until known */
    struct trail trails[TRAILS];
};

static void planting_deinit(struct planting *planting)
{
    free(planting->thread_roots);
    for (size_t i = 0; i < TRAILS; i++)
        free(planting->trails[i].nodes.items);
}

static pconv_error *descend(struct call_tree *tree, uint32_t text, uint32_t *node)
{
    struct call_node child = {.parent = *node, .text = text};
    return table_intern(&tree->nodes, &child, KEY_THROUGH(struct call_node, text), node);
}

static pconv_error *descend_to_text(struct call_tree *tree, const char *raw, uint32_t *node)
{
    uint32_t text;
    TRY(captions_intern(&tree->captions, raw, &text));
    return descend(tree, text, node);
}

static pconv_error *find_leaf(struct planting *planting, const struct sample *sample,
                              uint32_t *node)
{
    const struct profile *profile = planting->profile;
    struct call_tree *tree = planting->tree;
    uint32_t comm = profile->threads.items[sample->thread].comm;
    uint32_t *root = &planting->thread_roots[sample->thread];
    if (comm && !*root)
        TRY(descend_to_text(tree, profile_text(profile, comm), root));

    struct stack stack = profile->stacks.items[sample->stack];
    struct trail *trail = &planting->trails[sample->thread % TRAILS];
    uint32_t shared = 0, most = trail->root == *root ? MIN(stack.depth, trail->stack.depth) : 0;
    while (shared < most && stack.frames[stack.depth - 1 - shared] ==
                                trail->stack.frames[trail->stack.depth - 1 - shared])
        shared++;
    trail->stack = stack;
    trail->root = *root;
    trail->nodes.count = shared;

    *node = shared ? *vec_last(&trail->nodes) : *root;
    for (uint32_t depth = stack.depth - shared; depth-- > 0;) {
        const uint32_t *starts =
            &tree->captions.starts[profile->frames.items[stack.frames[depth]].location];
        for (uint32_t i = starts[1]; i-- > starts[0];)
            TRY(descend(tree, tree->captions.list.items[i].text, node));
        TRY(vec_push(&trail->nodes, *node));
    }
    return stack.depth ? NULL : descend_to_text(tree, UNKNOWN_CAPTION, node);
}

pconv_error *call_tree_init(struct call_tree *tree, const struct view *view)
{
    const struct profile *profile = view->profile;
    *tree = (struct call_tree){0};
    TRY(captions_init(&tree->captions, profile, true));
    TRY(vec_push(&tree->nodes, (struct call_node){.parent = NO_ID}));
    SCOPED(planting_deinit)
    struct planting planting = {
        .tree = tree,
        .profile = profile,
        .thread_roots = calloc(profile->threads.count + 1, sizeof(uint32_t)),
    };
    TRY_ALLOC(planting.thread_roots);
    VEC_EACH (sample, &profile->samples) {
        if (sample->event != view->main_event)
            continue;
        uint32_t leaf;
        TRY(find_leaf(&planting, sample, &leaf));
        tree->nodes.items[leaf].self += view_value(view, sample);
        tree->nodes.items[leaf].has_samples = true;
    }
    index_deinit(&tree->nodes.index);
    return NULL;
}

void call_tree_deinit(struct call_tree *tree)
{
    captions_deinit(&tree->captions);
    table_deinit(&tree->nodes);
}
