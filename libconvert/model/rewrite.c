#include "model/rewrite.h"

#include "model/samples.h"

/* The profile's stacks and samples as they were. */
struct former {
    __typeof__(((struct profile *)0)->stacks) stacks;
    __typeof__(((struct profile *)0)->samples) samples;
    struct arena stack_frames;
    uint32_t *new_stack, *new_sample; /* NO_ID for one that is dropped */
};

static void former_deinit(struct former *former)
{
    table_deinit(&former->stacks);
    table_deinit(&former->samples);
    arena_deinit(&former->stack_frames);
    free(former->new_stack);
    free(former->new_sample);
}

static pconv_error *rewrite_stacks(struct profile *profile, const struct rewrite *rewrite,
                                   struct former *former)
{
    former->stacks = profile->stacks;
    former->stack_frames = profile->stack_frames;
    memset(&profile->stacks, 0, sizeof profile->stacks);
    profile->stack_frames = (struct arena){0};
    TRY_ALLOC(former->new_stack = calloc(former->stacks.count + 1, sizeof(uint32_t)));
    for (size_t id = 0; id < former->stacks.count; id++) {
        const struct stack *old = &former->stacks.items[id];
        struct stack_edit edit = {(uint32_t *)old->frames, old->depth};
        rewrite->edit_stack(rewrite->context, &edit);
        former->new_stack[id] = NO_ID;
        if (!edit.is_dropped)
            TRY(profile_add_stack(profile, edit.frames, edit.depth, &former->new_stack[id]));
    }
    return NULL;
}

static pconv_error *rewrite_samples(struct profile *profile, const struct rewrite *rewrite,
                                    struct former *former)
{
    former->samples = profile->samples;
    memset(&profile->samples, 0, sizeof profile->samples);
    TRY_ALLOC(former->new_sample = calloc(former->samples.count + 1, sizeof(uint32_t)));
    VEC_EACH (event, &profile->events) {
        event->count = event->weight = 0;
        event->count_extent = event->weight_extent = 0;
    }
    for (size_t id = 0; id < former->samples.count; id++) {
        struct sample sample = former->samples.items[id];
        if (former->new_stack)
            sample.stack = former->new_stack[sample.stack];
        former->new_sample[id] = NO_ID;
        if (sample.stack != NO_ID &&
            (!rewrite->edit_sample || rewrite->edit_sample(rewrite->context, &sample)))
            TRY(profile_add_total(profile, &sample, &former->new_sample[id]));
    }
    return NULL;
}

pconv_error *profile_rewrite(struct profile *profile, const struct rewrite *rewrite)
{
    SCOPED(former_deinit) struct former former = {0};
    if (rewrite->edit_stack)
        TRY(rewrite_stacks(profile, rewrite, &former));
    TRY(rewrite_samples(profile, rewrite, &former));
    size_t moments = 0;
    VEC_EACH (moment, &profile->timeline) {
        moment->sample = former.new_sample[moment->sample];
        if (moment->sample != NO_ID)
            profile->timeline.items[moments++] = *moment;
    }
    profile->timeline.count = moments;
    return NULL;
}

typedef VEC(struct line) line_list;

/* Replaces the location *shown by one without the hidden lines, or by NO_ID if none is left. */
static pconv_error *hide_in_location(struct profile *profile, hides_fn *hides, const void *context,
                                     line_list *kept, uint32_t *shown)
{
    struct location location = profile->locations.items[*shown];
    bool hid_any = location.line == NO_ID && hides(context, &location, NULL);
    kept->count = 0;
    for (const struct line *line = profile_first_line(profile, &location); line;
         line = profile_next_line(profile, line)) {
        bool is_hidden = hides(context, &location, line);
        hid_any |= is_hidden;
        if (!is_hidden)
            TRY(vec_push(kept, *line));
    }
    if (hid_any && !kept->count)
        *shown = NO_ID;
    if (!hid_any || !kept->count)
        return NULL;
    location.line = NO_ID;
    location.written = 0;
    while (kept->count) {
        struct line line = kept->items[--kept->count];
        line.caller = location.line;
        TRY(profile_add_line(profile, &line, &location.line));
    }
    return profile_add_location(profile, &location, shown);
}

pconv_error *profile_hide_lines(struct profile *profile, hides_fn *hides, const void *context,
                                bool **is_hidden)
{
    uint32_t locations = (uint32_t)profile->locations.count;
    AUTO_FREE uint32_t *shown = calloc(locations + 1, sizeof *shown);
    AUTO_FREE line_list kept = {0};
    TRY_ALLOC(shown && (*is_hidden = calloc(profile->frames.count + 1, sizeof **is_hidden)));
    for (uint32_t id = 0; id < locations; id++) {
        shown[id] = id;
        TRY(hide_in_location(profile, hides, context, &kept, &shown[id]));
    }
    for (size_t id = 0; id < profile->frames.count; id++) {
        uint32_t *location = &profile->frames.items[id].location;
        (*is_hidden)[id] = shown[*location] == NO_ID;
        if (!(*is_hidden)[id])
            *location = shown[*location];
    }
    return NULL;
}

static void replace_frames(const void *replacement, struct stack_edit *stack)
{
    for (uint32_t depth = 0; depth < stack->depth; depth++)
        stack->frames[depth] = ((const uint32_t *)replacement)[stack->frames[depth]];
}

pconv_error *profile_replace_frames(struct profile *profile, const uint32_t *replacements)
{
    return profile_rewrite(profile, &(struct rewrite){replacements, replace_frames});
}

pconv_error *profile_merge_frames(struct profile *profile)
{
    size_t frames = profile->frames.count, merged = 0;
    AUTO_FREE uint32_t *replacement = calloc(frames + 1, sizeof *replacement);
    AUTO_FREE uint32_t *first_plus_one =
        calloc(profile->locations.count + 1, sizeof *first_plus_one);
    TRY_ALLOC(replacement && first_plus_one);
    for (uint32_t id = 0; id < frames; id++) {
        uint32_t *first = &first_plus_one[profile->frames.items[id].location];
        merged += *first != 0;
        *first = *first ? *first : id + 1;
        replacement[id] = *first - 1;
    }
    return merged ? profile_replace_frames(profile, replacement) : NULL;
}
