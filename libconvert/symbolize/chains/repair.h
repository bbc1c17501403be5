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
