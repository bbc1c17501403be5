/*
 * An excerpt is a profile that holds some of another's samples, and only the threads, stacks,
 * frames and locations that those use, in their original order. Writers walk all of these tables,
 * so many small excerpts cost no more than the whole. The other tables are shared with the whole.
 * An excerpt's own tables have no hash index, and cannot be searched.
 */
#pragma once

#include "transform/comparison.h"
#include "views/captions.h"

/* The items of one table that an excerpt uses. */
struct renumbering {
    uint32_t *new_id;   /* by id in the whole; 0 while unused, and else one more than the new id */
    VEC(uint64_t) used; /* ids in the whole */
};

struct excerpt {
    const struct profile *whole;
    struct profile profile; /* the caller fills its events, samples and timeline */
    struct renumbering threads, stacks, frames, locations;
    process_namers namers; /* those threads are copied too, so that processes keep their names */
};

/* Call excerpt_deinit whether or not this succeeds. That accepts a zeroed excerpt. */
MUST_CHECK pconv_error *excerpt_init(struct excerpt *excerpt, const struct profile *whole);
void excerpt_deinit(struct excerpt *excerpt);

/* Copies what its samples and the comparison's refer to, and renumbers both sets of samples. */
MUST_CHECK pconv_error *excerpt_complete(struct excerpt *excerpt, struct comparison *comparison);
