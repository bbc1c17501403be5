/* Going through the chains of frame pointers, one stack at a time. chains.h says what for. */
#pragma once

#include "symbolize/capture.h"

/* What happened to a stack, besides frames that were put back. */
struct chain_outcome {
    bool is_of_other_event : 1; /* so it is left alone */
    bool was_cut : 1;
    bool was_marked : 1; /* as truncated, before it was looked at */
    uint16_t unwound;    /* how many frames, from the leaf, were found in a copy; else 0 */
    uint8_t ending;      /* enum stack_ending */
};

MUST_CHECK pconv_error *chain_repair_all(struct capture *capture, pthread_mutex_t *stacks_lock);

/* Replaces a stack's frames in place. Samples refer to it by number, so they all follow. */
MUST_CHECK static inline pconv_error *
stack_replace_frames(struct profile *profile, struct stack *stack, const frame_list *frames)
{
    uint32_t *copy = arena_allocate(&profile->stack_frames, frames->count * sizeof *copy);
    TRY_ALLOC(copy);
    memcpy(copy, frames->items, frames->count * sizeof *copy);
    *stack = (struct stack){copy, (uint32_t)frames->count};
    return NULL;
}
