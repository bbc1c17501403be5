/* Summing samples into a profile as they arrive. */
#pragma once

#include "profile/profile.h"

struct new_sample {
    const uint32_t *frames; /* leaf first */
    uint32_t depth;
    uint32_t stack_hash; /* from hash_stack, which callers can compute in parallel */
    uint32_t thread, event;
    int32_t cpu;
    uint64_t time;
    int64_t weight;
};

static inline uint32_t hash_stack(const uint32_t *frames, size_t depth)
{
    return hash_bytes(frames, depth * sizeof *frames);
}

MUST_CHECK pconv_error *profile_add_samples(struct profile *profile,
                                            const struct new_sample *samples, size_t count);
