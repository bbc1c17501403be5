/*
 * Turns one input's raw samples into part of a profile. A reader takes three steps:
 *
 *   1. it fills in `origin`, reports to `history` and adds its events;
 *   2. it calls builder_seal;
 *   3. it hands over its samples in chunks, through builder_decode (see batch.h).
 *
 * builder_finish then names every frame that the samples used.
 */
#pragma once

#include "base/feedback.h"
#include "base/input.h"
#include "process/history.h"
#include "profile/profile.h"
#include "symbols/jit/index.h"
#include "symbols/symbolizer.h"
#include "unwind/unwinder.h"

#include <pthread.h>

/* Whose address it is. */
enum side {
    SIDE_USER,
    SIDE_KERNEL,
    SIDE_FOREIGN, /* a guest's or the hypervisor's, about which the input says nothing */
};

/* A frame that waits for its name. */
struct raw_frame {
    uint64_t address;
    uint32_t region; /* in the history, or NO_ID; for generated code, its number in its source */
    uint32_t jit;    /* the source that lists it, or NO_ID */
    uint16_t side;   /* enum side */
    uint16_t is_return;

    uint32_t frame; /* in the profile */
};

struct builder {
    struct profile *profile;
    const pconv_options *options;
    struct feedback *feedback;
    struct origin origin;
    struct history history;

    struct symbolizer symbolizer;
    struct jit_index jit;
    uint64_t read_before;            /* samples of earlier inputs */
    size_t first_sample;             /* of the profile's, that is this input's */
    struct unwinder *unwinder;       /* NULL unless stacks come from copies of the stack */
    uint32_t truncation_mark;        /* the frame that ends a stack which is not whole */
    uint64_t endings[STACK_ENDINGS]; /* samples, by how their stacks end */
    uint32_t idle_comm;
    pthread_mutex_t frames_lock; /* guards raw_frames and the profile's frames */
    TABLE(struct raw_frame) raw_frames;
    VEC(uint32_t) events; /* those of this input */
};

/* Everything is borrowed. */
void builder_init(struct builder *builder, struct profile *profile, const pconv_options *options,
                  struct feedback *feedback, struct supplies *supplies, const struct input *input);
void builder_deinit(struct builder *builder);

struct event_spec {
    const char *name, *unit;
    bool is_cpu_time;
    int64_t period; /* 0 unless it is fixed */
};

/* Events of earlier inputs are shared by name; within one input, a repeated name gets a number. */
MUST_CHECK pconv_error *builder_add_event(struct builder *builder, const struct event_spec *spec,
                                          uint32_t *event);

MUST_CHECK pconv_error *builder_rename(struct builder *builder, uint64_t time, struct task_ids task,
                                       const char *comm, bool by_exec);

MUST_CHECK pconv_error *builder_seal(struct builder *builder);

/* Prepares for batch_unwind. Call it after builder_seal. */
MUST_CHECK pconv_error *builder_start_unwinding(struct builder *builder,
                                                const struct architecture *architecture);

/* A frame that stands for no code. Not while samples are decoded. */
MUST_CHECK pconv_error *builder_add_marker(struct builder *builder, const char *name,
                                           uint32_t *frame);

/* The profile's frame for a raw one. Any thread may call it. */
MUST_CHECK pconv_error *builder_intern_frame(struct builder *builder, struct raw_frame raw,
                                             uint32_t *frame);

MUST_CHECK pconv_error *builder_finish(struct builder *builder);

/* A return address is looked up inside the call that it follows. */
static inline uint64_t raw_frame_target(const struct raw_frame *raw)
{
    return raw->address - raw->is_return;
}
