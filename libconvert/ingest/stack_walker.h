/* One thread's walks up copies of stacks. It keeps each frame's rule, so most steps ask nobody. */
#pragma once

#include "ingest/address_cache.h"

/* A zeroed one is ready. */
struct walker {
    VEC(const struct rule *) rules; /* by frame; NULL until it is met */
};

/* Appends the frames, leaf first. */
MUST_CHECK pconv_error *walker_walk(struct walker *walker, struct address_cache *cache,
                                    const struct sighting *sighting, struct machine_state *state,
                                    frame_list *frames, enum stack_ending *ending);

/* Appends the leaf, and its caller if only the link register holds that and it is not
 * `known_caller`. */
MUST_CHECK pconv_error *walker_follow_link(struct walker *walker, struct address_cache *cache,
                                           const struct sighting *sighting,
                                           struct machine_state *state, uint64_t known_caller,
                                           frame_list *frames);

static inline void walker_deinit(struct walker *walker)
{
    free(walker->rules.items);
}
