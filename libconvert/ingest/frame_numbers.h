/*
 * Gives an input's frames their numbers in the profile, on any number of threads.
 *
 * Raw frames wait here until the input has been read. They are spread over many tables by their
 * hashes, so that two threads seldom want the same lock. Their numbers come from a counter, and
 * the profile has gaps at those numbers until they are handed over.
 */
#pragma once

#include "symbolize/capture.h"

#include <pthread.h>
#include <stdatomic.h>

#define FRAME_SHARDS 64

struct frame_shard {
    pthread_mutex_t lock;
    TABLE(struct raw_frame, period) frames;
};

struct frame_numbers {
    struct profile *profile;
    struct frame_shard shards[FRAME_SHARDS];
    _Atomic uint32_t next;
};

void frame_numbers_init(struct frame_numbers *numbers, struct profile *profile);
void frame_numbers_deinit(struct frame_numbers *numbers);

/* Sets raw->frame, and says whether it is new. Any thread may call it. */
MUST_CHECK pconv_error *frame_numbers_add_raw(struct frame_numbers *numbers, struct raw_frame *raw,
                                              bool *is_new);

/* For a frame that has its location. One thread at a time may call it. */
MUST_CHECK pconv_error *frame_numbers_add_named(struct frame_numbers *numbers, struct frame frame,
                                                uint32_t *id);

/* A number for a frame that the caller fills in with profile_set_frame before the input ends. */
static inline uint32_t frame_numbers_reserve(struct frame_numbers *numbers)
{
    return atomic_fetch_add_explicit(&numbers->next, 1, memory_order_relaxed);
}

/* Moves the raw frames to the capture in the order of their numbers, and fills their gaps. */
MUST_CHECK pconv_error *frame_numbers_hand_over(struct frame_numbers *numbers,
                                                struct capture *capture);
