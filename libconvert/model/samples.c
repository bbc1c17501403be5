#include "model/samples.h"

/*
 * The tables are far larger than the processor's caches, and a look-up is a chain of dependent
 * loads: index slot, stack, frames, sample. So samples are added in groups, and each load is
 * prefetched for the whole group before any sample needs it.
 */
#define GROUP 32

PREFETCHER void prefetch_stacks(const struct profile *profile, const struct new_sample *samples,
                                size_t count)
{
    uint32_t candidates[GROUP];
    for (size_t i = 0; i < count; i++)
        index_prefetch(&profile->stacks.index, samples[i].stack_hash);
    for (size_t i = 0; i < count; i++) {
        struct index_probe probe = index_probe(&profile->stacks.index, samples[i].stack_hash);
        candidates[i] = index_next(&probe);
        if (candidates[i] != NO_ID)
            __builtin_prefetch(&profile->stacks.items[candidates[i]]);
    }
    for (size_t i = 0; i < count; i++) {
        if (candidates[i] == NO_ID)
            continue;
        const struct stack *stack = &profile->stacks.items[candidates[i]];
        __builtin_prefetch(stack->frames);
        __builtin_prefetch(stack->frames + stack->depth / 2);
        __builtin_prefetch(stack->frames + stack->depth);
    }
}

/* Stacks from `known_stacks` on are new, and have no samples yet. */
PREFETCHER void prefetch_samples(const struct profile *profile, const struct sample *keys,
                                 size_t count, size_t known_stacks)
{
    uint32_t hashes[GROUP];
    size_t hashed = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t first = profile->stacks.items[keys[i].stack].first_sample;
        if (keys[i].stack >= known_stacks || first >= profile->samples.count)
            continue;
        __builtin_prefetch(&profile->samples.items[first]);
        hashes[hashed] = table_hash(&profile->samples, &keys[i]);
        index_prefetch(&profile->samples.index, hashes[hashed++]);
    }
    for (size_t i = 0; i < hashed; i++) {
        struct index_probe probe = index_probe(&profile->samples.index, hashes[i]);
        uint32_t candidate = index_next(&probe);
        if (candidate != NO_ID)
            __builtin_prefetch(&profile->samples.items[candidate]);
    }
}

static pconv_error *intern_stack(struct profile *profile, const struct new_sample *sample,
                                 uint32_t *id)
{
    size_t size = sample->depth * sizeof *sample->frames;
    struct index_probe probe = index_probe(&profile->stacks.index, sample->stack_hash);
    while ((*id = index_next(&probe)) != NO_ID) {
        const struct stack *stack = &profile->stacks.items[*id];
        if (stack->depth == sample->depth && memcmp(stack->frames, sample->frames, size) == 0)
            return NULL;
    }
    uint32_t *frames =
        arena_allocate(&profile->stack_frames, size + STACK_HEADROOM * sizeof *frames);
    TRY_ALLOC(frames);
    frames += STACK_HEADROOM;
    memcpy(frames, sample->frames, size);
    *id = (uint32_t)profile->stacks.count;
    TRY(vec_push(&profile->stacks, (struct stack){frames, sample->depth}));
    return index_add(&profile->stacks.index, sample->stack_hash, *id);
}

static pconv_error *too_heavy(const struct profile *profile, const struct event *event)
{
    return error_new(PCONV_ERROR_INPUT, "the weights of %s%s add up to more than 63 bits hold",
                     profile_text(profile, event->name),
                     event->scale ? ", with their decimals," : "");
}

pconv_error *profile_rescale(struct profile *profile, uint32_t id, unsigned scale)
{
    struct event *event = &profile->events.items[id];
    int64_t factor = power_of_ten(scale - event->scale);
    event->scale = scale;
    if (event->weight_extent > (uint64_t)(INT64_MAX / factor))
        return too_heavy(profile, event);
    event->weight_extent *= (uint64_t)factor;
    event->weight *= factor;
    VEC_EACH (sample, &profile->samples)
        sample->weight *= sample->event == id ? factor : 1;
    VEC_EACH (moment, &profile->timeline)
        moment->weight *= profile->samples.items[moment->sample].event == id ? factor : 1;
    return NULL;
}

static inline pconv_error *add_to_sample(struct profile *profile, uint32_t id, int64_t count,
                                         int64_t weight)
{
    struct sample *sample = &profile->samples.items[id];
    struct event *event = &profile->events.items[sample->event];
    if (UNLIKELY(magnitude_of(weight) > INT64_MAX - event->weight_extent ||
                 magnitude_of(count) > INT64_MAX - event->count_extent))
        return too_heavy(profile, event);
    event->count_extent += magnitude_of(count);
    event->count += count;
    sample->count += count;
    event->weight_extent += magnitude_of(weight);
    event->weight += weight;
    sample->weight += weight;
    return NULL;
}

pconv_error *profile_add_stack(struct profile *profile, const uint32_t *frames, uint32_t depth,
                               uint32_t *id)
{
    return intern_stack(profile, &(struct new_sample){frames, depth, hash_stack(frames, depth)},
                        id);
}

/* Most stacks have one sample, so a stack points to its first, and only the others are hashed. */
static inline pconv_error *intern_sample(struct profile *profile, const struct sample *key,
                                         uint32_t *id)
{
    uint32_t *first = &profile->stacks.items[key->stack].first_sample;
    if (*first >= profile->samples.count || profile->samples.items[*first].stack != key->stack) {
        *id = *first = (uint32_t)profile->samples.count;
        return vec_push(&profile->samples, *key);
    }
    const struct sample *known = &profile->samples.items[ *id = *first];
    if (known->thread == key->thread && known->event == key->event)
        return NULL;
    return table_intern(&profile->samples, key, id);
}

pconv_error *profile_add_total(struct profile *profile, const struct sample *total, uint32_t *id)
{
    TRY(intern_sample(profile, &(struct sample){total->stack, total->thread, total->event}, id));
    return add_to_sample(profile, *id, total->count, total->weight);
}

static pconv_error *add_weight(struct profile *profile, const struct new_sample *sample,
                               uint32_t id)
{
    const struct event *event = &profile->events.items[sample->event];
    int64_t weight = sample->weight;
    if (UNLIKELY(sample->scale > event->scale))
        TRY(profile_rescale(profile, sample->event, sample->scale));
    if (UNLIKELY(sample->scale < event->scale) &&
        __builtin_mul_overflow(weight, power_of_ten(event->scale - sample->scale), &weight))
        return too_heavy(profile, event);
    TRY(add_to_sample(profile, id, sample->count, weight));
    if (!profile->keeps_timeline)
        return NULL;
    return vec_push(&profile->timeline,
                    (struct moment){sample->time, sample->count, weight, id, sample->cpu});
}

static pconv_error *add_group(struct profile *profile, struct new_sample *samples, size_t count)
{
    struct sample keys[GROUP];
    size_t known_stacks = profile->stacks.count;
    if (samples->frames)
        prefetch_stacks(profile, samples, count);
    for (size_t i = 0; i < count; i++) {
        if (samples[i].frames)
            TRY(intern_stack(profile, &samples[i], &samples[i].stack));
        keys[i] = (struct sample){samples[i].stack, samples[i].thread, samples[i].event};
    }
    prefetch_samples(profile, keys, count, known_stacks);
    for (size_t i = 0; i < count; i++) {
        uint32_t id;
        TRY(intern_sample(profile, &keys[i], &id));
        TRY(add_weight(profile, &samples[i], id));
    }
    return NULL;
}

pconv_error *profile_add_samples(struct profile *profile, struct new_sample *samples, size_t count)
{
    for (size_t first = 0; first < count; first += GROUP)
        TRY(add_group(profile, samples + first, MIN(GROUP, count - first)));
    return NULL;
}
