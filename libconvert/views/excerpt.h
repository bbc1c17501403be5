/*
 * Some of a profile's samples as a profile of their own, with only the threads, stacks, frames and
 * locations that they use, in the same order. Writers walk all of those, so many small excerpts
 * then cost no more than the whole. All else is shared, and an excerpt's tables cannot be searched.
 */
#pragma once

#include "transform/comparison.h"

/* The items of one table that an excerpt uses. */
struct renumbering {
    uint32_t *new_id;   /* by id in the whole; 0 while unused, and else one more than the new id */
    VEC(uint64_t) used; /* ids in the whole */
};

struct excerpt {
    const struct profile *whole;
    struct profile profile; /* the caller fills its events, samples and timeline */
    struct renumbering threads, stacks, frames, locations;
    uint32_t *namer; /* by thread: the one that its process is named after */
};

/* Call excerpt_deinit whether or not this succeeds. That accepts a zeroed excerpt. */
MUST_CHECK pconv_error *excerpt_init(struct excerpt *excerpt, const struct profile *whole);
void excerpt_deinit(struct excerpt *excerpt);

/* Takes in what its samples and the comparison's refer to, and renumbers both. */
MUST_CHECK pconv_error *excerpt_complete(struct excerpt *excerpt, struct comparison *comparison);
