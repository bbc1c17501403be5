#include "views/coverage.h"

#include "views/tally.h"

static struct coverage_part *part_of(struct coverage *coverage, const struct location *location)
{
    if (location->module != NO_ID)
        return &coverage->modules[location->module];
    return location->line == NO_ID ? &coverage->unmapped : &coverage->loose;
}

/* Names that the input gave are not pconv's to verify. */
static bool is_unverified(const struct module *module)
{
    return module->source && !module->verified && module->source != SYMBOLS_INPUT;
}

static void add_part(struct coverage_part *sum, const struct coverage_part *part)
{
    sum->weight += part->weight;
    sum->unnamed_weight += part->unnamed_weight;
    sum->unverified_weight += part->unverified_weight;
    sum->named_frames += part->named_frames;
    sum->unnamed_frames += part->unnamed_frames;
}

pconv_error *coverage_measure(struct coverage *coverage, const pconv_profile *view)
{
    const struct profile *profile = view->profile;
    TRY_ALLOC(coverage->modules = calloc(profile->modules.count + 1, sizeof *coverage->modules));
    VEC_EACH (sample, &profile->samples) {
        if (profile->stacks.items[sample->stack].depth || !view_shows(view, sample))
            continue;
        uint64_t weight = magnitude_of(view_value(view, sample));
        add_part(&coverage->loose,
                 &(struct coverage_part){.weight = weight, .unnamed_weight = weight});
    }
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        const struct module *module = profile_module_of(profile, location);
        uint64_t frames = location->kind == FRAME_MARKER ? 0 : location->uses;
        struct coverage_part part = {.weight = location->weight};
        if (location_is_named(profile, location)) {
            part.named_frames = frames;
            part.unverified_weight = module && is_unverified(module) ? part.weight : 0;
        } else {
            part.unnamed_frames = frames;
            part.unnamed_weight = part.weight;
        }
        add_part(part_of(coverage, location), &part);
    }
    for (size_t id = 0; id < profile->modules.count; id++)
        add_part(&coverage->all, &coverage->modules[id]);
    add_part(&coverage->all, &coverage->unmapped);
    add_part(&coverage->all, &coverage->loose);
    return NULL;
}
