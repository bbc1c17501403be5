/* Summing samples into a profile as they arrive. */
#pragma once

#include "model/profile.h"

/* Spare slots before each stack's leaf, so that a repair can insert a frame without a copy. */
#define STACK_HEADROOM 1

struct new_sample {
    const uint32_t *frames; /* leaf first; NULL if `stack` is known already */
    uint32_t depth;
    uint32_t stack_hash; /* from hash_stack, which callers can compute in parallel */
    uint32_t thread, event;
    int32_t cpu;
    uint64_t time;
    int64_t count, weight;
    unsigned scale; /* the weight is multiplied by ten to this power */

    uint32_t stack; /* an output, unless `frames` is NULL */
};

static inline uint32_t hash_stack(const uint32_t *frames, size_t depth)
{
    return hash_bytes(frames, depth * sizeof *frames);
}

/* Either all of them have their frames, or none has. */
MUST_CHECK pconv_error *profile_add_samples(struct profile *profile, struct new_sample *samples,
                                            size_t count);

/* Gives an event's weights more decimals. */
MUST_CHECK pconv_error *profile_rescale(struct profile *profile, uint32_t event, unsigned scale);

/* These two add a stack, and a sample that is already summed. Neither adds to the timeline. */
MUST_CHECK pconv_error *profile_add_stack(struct profile *profile, const uint32_t *frames,
                                          uint32_t depth, uint32_t *id);
MUST_CHECK pconv_error *profile_add_total(struct profile *profile, const struct sample *total,
                                          uint32_t *id);
