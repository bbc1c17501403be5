#include "views/tally.h"

#include "base/parallel.h"
#include "views/captions.h"

#define SAMPLES_PER_THREAD 50000

struct tally {
    const struct profile *profile;
    size_t shares;
    uint64_t *uses;    /* for each share of the samples, a count for each frame */
    uint64_t *weights; /* laid out the same way */
    const pconv_profile *view;
};

static pconv_error *count_share(void *context, unsigned worker, size_t share)
{
    (void)worker;
    const struct tally *tally = context;
    const struct profile *profile = tally->profile;
    uint64_t *uses = tally->uses + share * profile->frames.count;
    uint64_t *weights = tally->weights + share * profile->frames.count;
    size_t end = profile->samples.count * (share + 1) / tally->shares;
    for (size_t id = profile->samples.count * share / tally->shares; id < end; id++) {
        profile_prefetch_after(profile, id);
        const struct sample *sample = &profile->samples.items[id];
        struct stack stack = profile->stacks.items[sample->stack];
        uint64_t count = (uint64_t)MAX(sample->count, 1);
        if (stack.depth && tally->view && view_shows(tally->view, sample))
            weights[stack.frames[0]] += magnitude_of(view_value(tally->view, sample));
        for (uint32_t depth = 0; depth < stack.depth; depth++)
            uses[stack.frames[depth]] += count;
    }
    return NULL;
}

bool location_is_named(const struct profile *profile, const struct location *location)
{
    const struct line *line = profile_first_line(profile, location);
    const char *name = line ? profile_line_name(profile, line) : UNKNOWN_CAPTION;
    return *name != '[' || !(same_text(name, UNKNOWN_CAPTION) || name_is_ambiguous(name) ||
                             (strstr(name, "+0x") && ends_with(name, "]") && !strchr(name, ' ')));
}

pconv_error *profile_tally(struct profile *profile, const pconv_profile *view, unsigned threads)
{
    size_t frames = profile->frames.count;
    size_t shares = MIN(threads, tasks_for(profile->samples.count, SAMPLES_PER_THREAD));
    AUTO_FREE uint64_t *uses = calloc(2 * shares * frames + 1, sizeof *uses);
    TRY_ALLOC(uses);
    struct tally tally = {profile, shares, uses, uses + shares * frames, view};
    TRY(parallel_run(&(struct parallel_job){shares, threads, &tally, count_share, NULL}));

    VEC_EACH (location, &profile->locations)
        location->uses = location->weight = 0;
    VEC_EACH (module, &profile->modules)
        module->named = module->unnamed = 0;
    for (size_t frame = 0; frame < frames; frame++) {
        if (frame + LOOK_AHEAD < frames)
            __builtin_prefetch(&profile_location_of(profile, frame + LOOK_AHEAD)->uses);
        struct location *location =
            &profile->locations.items[profile->frames.items[frame].location];
        for (size_t share = 0; share < shares; share++) {
            location->uses += uses[share * frames + frame];
            location->weight += tally.weights[share * frames + frame];
        }
    }
    VEC_EACH (location, &profile->locations) {
        if (location->module == NO_ID)
            continue;
        struct module *module = &profile->modules.items[location->module];
        bool is_named = location_is_named(profile, location);
        *(is_named ? &module->named : &module->unnamed) += location->uses;
        module->is_ambiguous |= !is_named && location->kind == FRAME_JIT && location->line != NO_ID;
    }
    return NULL;
}
