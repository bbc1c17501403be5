/*
 * Unwinds copies of stacks on one thread. It caches each frame's rule, so most steps take no lock.
 */
#pragma once

#include "ingest/address_cache.h"

/* A zeroed one is ready. */
struct stack_walker {
    VEC(const struct rule *) rules; /* by frame; NULL until it is met */
};

/* Appends the frames, leaf first. */
MUST_CHECK pconv_error *stack_walker_unwind(struct stack_walker *walker,
                                            struct address_cache *cache,
                                            const struct sighting *sighting,
                                            struct machine_state *state, frame_list *frames,
                                            enum stack_ending *ending);

/* Appends the leaf, and its caller if only the link register holds that and it is not
 * `known_caller`. */
MUST_CHECK pconv_error *stack_walker_follow_link(struct stack_walker *walker,
                                                 struct address_cache *cache,
                                                 const struct sighting *sighting,
                                                 struct machine_state *state, uint64_t known_caller,
                                                 frame_list *frames);

static inline void stack_walker_deinit(struct stack_walker *walker)
{
    free(walker->rules.items);
}
