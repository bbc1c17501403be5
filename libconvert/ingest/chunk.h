/*
 * The inside of a chunk: the samples that one thread has read, waiting for their turn to join the
 * profile. A chunk belongs to a lane, and is filled again for each piece of the input.
 *
 * The reading thread may not touch the profile. So the chunk has its own numbers for threads and
 * for texts, and remembers what each of them turned out to be in the profile.
 */
#pragma once

#include "ingest/address_cache.h"
#include "ingest/stack_walker.h"

/* Marks a number as the chunk's own number for a text, not yet the profile's number for a frame. */
#define UNDESCRIBED (UINT32_C(1) << 31)

#define RECENT_TASKS 256

/* What the history says of a thread, for some span of time. */
struct recent_task {
    struct task_ids ids;
    uint32_t space;
    uint32_t thread; /* in the chunk's threads */
    struct validity validity;
    bool is_known;
};

struct local_thread {
    struct thread thread; /* whose labels are a number in the chunk's packed labels */

    uint32_t in_profile; /* NO_ID until a sample of it has joined the profile */
};

struct entry {
    uint32_t meaning; /* a frame or an event; NO_ID until known */
    uint32_t caller;  /* of a frame: the text that followed it last, among the callers; or 0 */
};

struct dictionary {
    struct string_pool texts;
    VEC(struct entry) entries; /* by text */
};

/* What the two chunks of one thread share. Joining the profile does not touch it. */
struct thread_memory {
    struct address_cache addresses;
    struct stack_walker walker;
} __attribute__((aligned(64)));

struct chunk {
    pconv_builder *builder;
    struct thread_memory *memory;

    TABLE(struct local_thread, thread) threads;
    struct recent_task recent[RECENT_TASKS];
    struct string_pool comms, packed_labels;
    struct dictionary leaves, callers, events;

    /* Of the piece that is being read. */
    frame_list frames;
    VEC(struct new_sample) samples; /* whose frames are not set yet */
    VEC(size_t) stack_starts;       /* where each sample's frames start */
    uint64_t endings[STACK_ENDINGS];
    bool has_undescribed_frames;

    /* Of the stack that is being read. */
    uint64_t time, when;
    int32_t cpu;
    uint32_t thread, space;
    size_t stack_start;
    uint32_t last_caller; /* the text that was last added as one */
    enum stack_ending ending;
    bool is_below_kernel;
    bool keeps_steps; /* because an interpreter's frames will be woven in */
    step_list steps;
    frame_list unwoven;
} __attribute__((aligned(64)));
