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

struct chain_repair;

/*
 * Reads the code of the input's frames, on one thread. That changes nothing in the profile, so it
 * may be done while they are named. Destroy the repair whether or not this succeeds.
 */
MUST_CHECK pconv_error *chain_repair_create(struct capture *capture, struct chain_repair **repair);

/* No frame may be added to the profile from here until chains_finish. */
MUST_CHECK pconv_error *chain_repair_run(struct chain_repair *repair);

/* Accepts NULL. */
void chain_repair_destroy(struct chain_repair *repair);
