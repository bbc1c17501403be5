/*
 * Unwinds copies of stacks on one thread. It caches each frame's rule, so most steps take no lock.
 */
#pragma once

#include "ingest/address_cache.h"

/* A zeroed one is ready. */
struct stack_walker {
    VEC(const struct rule *) rules; /* by frame; NULL until it is met */
};

/* A native frame of the user's, for weaving other frames in. */
struct native_step {
    size_t frame;                    /* its place in the list of frames */
    uint64_t address, stack_pointer; /* the second is 0 if it is not known */
};

typedef VEC(struct native_step) step_list;

/* How a walk through a copy ended. */
struct walk_end {
    enum stack_ending ending;
    /*
     * If not 0, the chain goes on from the last frame with the address of this index, which may be
     * its count.
     */
    size_t chain_resumes;
    bool is_in_generated_code;
};

/* Appends the frames, leaf first. The chain may be empty, and `steps` may be NULL. */
MUST_CHECK pconv_error *stack_walker_unwind(struct stack_walker *walker,
                                            struct address_cache *cache,
                                            const struct sighting *sighting,
                                            struct machine_state *state, struct frame_chain chain,
                                            frame_list *frames, step_list *steps,
                                            struct walk_end *end);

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
