#include "views/branches.h"

#include "base/pages.h"
#include "views/walker.h"

/* The weights of this many walkers are on their way from memory while one is summed. */
#define WEIGHED_AHEAD 8

uint32_t branch_follow(const struct branching *branching, struct branch *branch)
{
    struct walker *walker = &branching->walkers[branch->going_on];
    uint32_t text = text_of_step(branching, walker->step);
    take_step(branching, walker);
    branch->first = branch->going_on;
    branch->going_on += walker->step == NO_ID;
    return text;
}

struct weights branching_weigh(const struct branching *branching, uint32_t first, uint32_t end)
{
    struct weights weights = {0};
    if (branching->sample_weight) {
        for (; first < end; first++)
            weights.value += (int64_t)branching->walkers[first].width;
        weights.samples = weights.value / branching->sample_weight;
        return weights;
    }
    for (; first < end; first++) {
        if (first + WEIGHED_AHEAD < end)
            prefetch_weights(branching, branching->walkers[first + WEIGHED_AHEAD].sample);
        uint32_t id = branching->walkers[first].sample;
        if (branching->merged.count)
            weights_add(&weights, branching->merged.items[id].weights);
        else
            weights_add_sample(&weights, branching->view, sample_of(branching, id));
    }
    return weights;
}

void branch_prefetch_weights(const struct branching *branching, const struct branch *branch)
{
    for (uint32_t at = branch->first; at < MIN(branch->end, branch->first + WEIGHED_AHEAD); at++)
        prefetch_weights(branching, branching->walkers[at].sample);
}

void branch_prefetch_rest(const struct branching *branching, const struct branch *branch)
{
    const struct walker *walker = &branching->walkers[branch->first];
    prefetch_weights(branching, walker->sample);
    __builtin_prefetch(branching->shape.is_reversed ? walker->next_frame + walker->frames_left
                                                    : walker->next_frame - walker->frames_left);
}

static void start_walker(struct branching *branching, struct walker *walker)
{
    const struct profile *profile = branching->view->profile;
    struct stack stack = profile->stacks.items[sample_of(branching, walker->sample)->stack];
    if (!stack.depth)
        stack = (struct stack){&branching->empty_stack, 1};
    walker->next_frame = stack.frames + (branching->shape.is_reversed ? 0 : stack.depth);
    walker->frames_left = stack.depth;
    walker->step = branching->shape.is_reversed ? NO_ID : thread_step(branching, walker->sample);
    if (walker->step == NO_ID)
        walker->step = enter_frame(branching, walker);
}

/*
 * Samples with the same names may cancel out, or lie on the two sides of a comparison. So their
 * width is known only once they have been brought together, and one of them then carries it.
 */
static pconv_error *settle_widths(struct branching *branching)
{
    SCOPED(splitter_deinit) struct splitter splitter = {branching};
    AUTO_FREE branch_list waiting = {0};
    TRY(vec_push(&waiting, branching->root));
    branching->root.width = 0;
    while (waiting.count) {
        struct branch branch = waiting.items[--waiting.count];
        for (uint32_t at = branch.first; at < branch.going_on; at++)
            branching->walkers[at].width = 0;
        if (branch.first < branch.going_on)
            branching->root.width += branching->walkers[branch.first].width =
                weights_width(branching_weigh(branching, branch.first, branch.going_on));
        TRY(branch_split(&splitter, branch, &waiting));
    }
    for (uint32_t at = 0; at < branching->root.end; at++)
        start_walker(branching, &branching->walkers[at]);
    return NULL;
}

static pconv_error *list_steps(struct branching *branching)
{
    const struct profile *profile = branching->view->profile;
    struct captions *captions = branching->captions;
    uint32_t empty = empty_stack_step(branching);
    uint32_t *steps = branching->steps = calloc(empty + 1 + profile->threads.count, sizeof *steps);
    TRY_ALLOC(steps);
    TRY_ALLOC(branching->first_steps = calloc(profile->frames.count + 1, sizeof(uint32_t)));
    for (uint32_t step = 0; step < empty; step++)
        steps[step] = captions->list.items[step].text;
    for (size_t frame = 0; frame < profile->frames.count; frame++) {
        const uint32_t *starts = &captions->starts[profile->frames.items[frame].location];
        uint32_t innermost = starts[0], outermost = starts[1] - 1;
        branching->first_steps[frame] = branching->shape.is_reversed ? innermost : outermost;
        steps[branching->shape.is_reversed ? outermost : innermost] |= ENDS_FRAME;
    }
    branching->empty_stack = (uint32_t)profile->frames.count;
    branching->first_steps[branching->empty_stack] = empty;
    TRY(captions_intern(captions, UNKNOWN_CAPTION, &steps[empty]));
    for (size_t id = 0; id < profile->threads.count; id++)
        TRY(captions_intern_thread(captions, profile, &profile->threads.items[id],
                                   branching->view->options->group_by, &steps[empty + 1 + id]));
    for (size_t id = 0; id <= profile->threads.count; id++)
        steps[empty + id] |= ENDS_FRAME;
    return NULL;
}

static bool is_multiple(struct weights weights, int64_t of_a_sample)
{
    int64_t product;
    return !__builtin_mul_overflow(weights.samples, of_a_sample, &product) &&
           product == weights.value;
}

pconv_error *branching_init(struct branching *branching, const pconv_profile *view,
                            struct tree_shape shape, struct captions *captions)
{
    const struct profile *profile = view->profile;
    *branching = (struct branching){view, shape, captions, {.caption = NO_ID}};
    TRY(captions_init(captions, profile, caption_style_of(view, shape.folded)));
    TRY(list_steps(branching));
    TRY(namesakes_merge(&branching->merged, view, captions,
                        &branching->steps[empty_stack_step(branching) + 1]));
    size_t count = branching->merged.count ? branching->merged.count : profile->samples.count;
    branching->walker_room = count * sizeof *branching->walkers;
    TRY_ALLOC(branching->walkers = pages_allocate(branching->walker_room));
    bool adds_up = true;
    int64_t sample_weight = 0;
    for (uint32_t id = 0; id < count; id++) {
        if (!view_shows(view, sample_of(branching, id)))
            continue;
        uint32_t at = branching->root.end++;
        struct walker *walker = &branching->walkers[at];
        walker->sample = id;
        start_walker(branching, walker);
        struct weights own = branching_weigh(branching, at, at + 1);
        branching->root.width += walker->width = weights_width(own);
        adds_up &= own.value >= 0 && !own.base_value;
        if (!at && own.samples > 0)
            sample_weight = own.value / own.samples;
        if (!is_multiple(own, sample_weight))
            sample_weight = 0;
    }
    branching->sample_weight = adds_up ? sample_weight : 0;
    return adds_up || shape.folded ? NULL : settle_widths(branching);
}

void branching_deinit(struct branching *branching)
{
    pages_free(branching->walkers, branching->walker_room);
    table_deinit(&branching->merged);
    free(branching->steps);
    free(branching->first_steps);
}
