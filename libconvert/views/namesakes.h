/*
 * Sums the samples whose stacks differ only in their addresses. A raw recording has several of
 * those for each stack of names, and adding them up first spares most of the work on its call tree.
 */
#pragma once

#include "views/captions.h"

struct weights {
    int64_t value, base_value, samples;
};

void weights_add_sample(struct weights *weights, const pconv_profile *view,
                        const struct sample *sample);

static inline void weights_add(struct weights *sum, struct weights more)
{
    sum->value += more.value;
    sum->base_value += more.base_value;
    sum->samples += more.samples;
}

static inline uint64_t weights_width(struct weights weights)
{
    return (uint64_t)MAX(MAX(weights.value, weights.base_value), 0);
}

struct namesakes {
    XXH128_hash_t digest; /* of the names; two that differ do not share 128 bits */

    struct weights weights;
    uint32_t first_sample;
};

typedef TABLE(struct namesakes, digest) namesake_table;

/*
 * Fills the table in the order of the samples, or leaves it empty where merging would not pay.
 * Threads count as equal if their items in `thread_names` are.
 */
MUST_CHECK pconv_error *namesakes_merge(namesake_table *table, const pconv_profile *view,
                                        const struct captions *captions,
                                        const uint32_t *thread_names);
