/*
 * The inside of a chunk: the samples that one thread has read, waiting for their turn to join the
 * profile. A chunk belongs to a lane, and is filled again for each piece of the input.
 *
 * The reading thread may not touch the profile. So the chunk has its own numbers for threads and
 * for new texts, and the thread later learns what each of them turned out to be in the profile.
 */
#pragma once

#include "ingest/address_cache.h"
#include "ingest/lexicon.h"
#include "ingest/stack_walker.h"

/* Marks a number as that of one of the chunk's new texts, which the profile does not have yet. */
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

enum text_kind {
    TEXT_OF_LEAF,
    TEXT_OF_CALLER,
    TEXT_OF_EVENT,
    TEXT_KINDS,
};

/* A text whose meaning the thread did not know when it read the chunk. */
struct new_text {
    struct pooled_string string;
    enum text_kind kind;
    uint32_t term;    /* in the lexicon of that kind */
    uint32_t meaning; /* NO_ID until the chunk joins the profile */
};

/* What the two chunks of one thread share. Joining the profile does not touch it. */
struct thread_memory {
    struct address_cache addresses;
    struct stack_walker walker;
    struct lexicon lexicons[TEXT_KINDS];
} __attribute__((aligned(64)));

struct stack_start {
    size_t frame;
    bool has_new_texts;
};

struct chunk {
    pconv_builder *builder;
    struct thread_memory *memory;

    TABLE(struct local_thread, thread) threads;
    struct recent_task recent[RECENT_TASKS];
    struct string_pool comms, packed_labels;

    /* Of the piece that is being read. */
    frame_list frames;
    VEC(struct new_sample) samples;       /* whose frames are not set yet */
    VEC(struct stack_start) stack_starts; /* by sample */
    VEC(struct new_text) new_texts;
    struct arena spellings; /* of the new texts */
    uint64_t endings[STACK_ENDINGS];

    /* Of the stack that is being read. */
    uint64_t time, when;
    int32_t cpu;
    uint32_t thread, space;
    size_t stack_start;
    uint32_t last_caller; /* the text that was last added as one */
    enum stack_ending ending;
    bool has_new_texts;
    bool is_below_kernel;
    bool keeps_steps; /* because an interpreter's frames will be woven in */
    step_list steps;
    frame_list unwoven;
} __attribute__((aligned(64)));
