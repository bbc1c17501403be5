/*
 * Turns one input's raw samples into part of a profile. A reader takes three steps:
 *
 *   1. it fills in `origin`, reports to `history` and adds its events;
 *   2. it calls builder_seal;
 *   3. it hands over its samples in chunks, through builder_decode (see batch.h).
 *
 * Or it gives frames and samples one by one (see direct.h).
 * builder_finish then names every frame that the samples used.
 */
#pragma once

#include "base/feedback.h"
#include "io/input.h"
#include "symbolize/symbol_preload.h"
#include "ingest/expansion_limit.h"
#include "symbolize/chains/chains.h"
#include "ingest/pruning.h"
#include "symbolize/untimed_code.h"
#include "process/history.h"
#include "model/profile.h"
#include "model/samples.h"
#include "ingest/sample_filter.h"
#include "symbols/jit/index.h"
#include "symbols/locator.h"
#include "unwind/unwinder.h"

#include <libconvert/builder.h>
#include <pthread.h>

#define TRUNCATION_MARK "[truncated]"
#define GAP_MARK "[unknown caller]"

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
    uint8_t side;    /* enum side */
    uint8_t is_return;
    uint16_t period; /* 0 unless what was at the address depends on the time; see untimed_code.h */

    uint32_t frame; /* in the profile */
};

typedef VEC(uint32_t) frame_list;

/* An address that waits for the history to be whole. */
struct waiting_address {
    uint64_t address;
    int32_t pid;
    uint16_t side, is_return;
    uint32_t frame;
};

/* A mapping that is no process's. */
struct loose_region {
    struct region region;
    uint32_t id; /* in the history */
};

#define FRAME_SHARDS 64

/* Threads seldom want the same part of the index of raw frames. */
struct frame_shard {
    pthread_mutex_t lock;
    TABLE(struct raw_frame) frames;
};

struct pconv_builder {
    struct profile *profile;
    const pconv_options *options;
    struct feedback *feedback;
    struct origin origin;
    struct history history;

    struct locator locator;
    struct jit_index jit;
    uint64_t read_before; /* samples of earlier inputs */
    size_t first_sample;  /* of the profile's, that is this input's */
    size_t first_stack;   /* likewise */
    struct expansion_limit expansion;
    struct chains chains;
    struct untimed_code untimed;
    struct pruning pruning;
    bool has_equal_frames; /* or equal stacks, which are to be merged once they have their names */
    struct unwinder *unwinder;       /* NULL unless stacks come from copies of the stack */
    uint32_t truncation_mark;        /* the frame that ends a stack which is not whole */
    uint64_t endings[STACK_ENDINGS]; /* samples, by how their stacks end */
    uint32_t idle_comm;
    pthread_mutex_t frames_lock; /* guards raw_frames and the profile's frames */
    VEC(struct raw_frame) raw_frames;
    VEC(uint32_t) raw_of_frame; /* after the last sample; NO_ID for a frame that has its name */
    struct return_site *return_sites;
    struct frame_shard shards[FRAME_SHARDS];
    uint32_t
        *first_region; /* for each, the first that maps the same stretch of a file; once sealed */
    struct ahead ahead;
    TABLE(struct waiting_address) waiting;
    TABLE(struct loose_region) loose_regions;
    bool is_sealed, has_samples;
    struct feed *feed;           /* NULL until a public function is called */
    int32_t run;                 /* of its events */
    size_t input_number;         /* from 0; the bases of a comparison come last */
    struct sample_filter *sample_filter; /* may be NULL */
    VEC(uint32_t) events;        /* those of this input */
};

/* Everything is borrowed. */
void builder_init(pconv_builder *builder, struct profile *profile, const pconv_options *options,
                  struct feedback *feedback, struct symbol_store *store, const pconv_input *input);
void builder_deinit(pconv_builder *builder);

struct event_spec {
    const char *name, *unit;
    bool is_cpu_time;
    int64_t period;                              /* 0 unless it is fixed */
    bool is_default, lacks_counts, is_bare_type; /* as in struct event */
    bool is_base; /* the input is a comparison, and this is its earlier side */
    bool is_from_pprof;
    bool may_repeat; /* the same name is the same event */
    struct pprof_period pprof_period;
};

/* For an input that knows its events by name and unit alone. */
static inline bool event_name_is_cpu_time(const char *name, const char *unit)
{
    return same_text(unit, "nanoseconds") &&
           (same_text(name, "cpu") || starts_with(name, "cpu-clock") ||
            starts_with(name, "task-clock"));
}

/* A text of the input, which may be NULL, within the limits on names. */
MUST_CHECK pconv_error *builder_intern_name(pconv_builder *builder, const char *name, uint32_t *id);

/* Events of earlier inputs are shared by name; within one input, a repeated name gets a number. */
MUST_CHECK pconv_error *builder_add_event(pconv_builder *builder, const struct event_spec *spec,
                                          uint32_t *event);

MUST_CHECK pconv_error *builder_rename(pconv_builder *builder, uint64_t time, struct task_ids task,
                                       const char *comm, bool by_exec);

MUST_CHECK pconv_error *builder_seal(pconv_builder *builder);

/* Finds, for each region, the first that maps the same stretch of a file. */
MUST_CHECK pconv_error *builder_relate_regions(pconv_builder *builder);

/* Prepares for batch_unwind. Call it after builder_seal. */
MUST_CHECK pconv_error *builder_start_unwinding(pconv_builder *builder,
                                                const struct architecture *architecture);

/* Adds the labels of --label. */
MUST_CHECK pconv_error *builder_intern_thread(pconv_builder *builder, struct thread thread,
                                              uint32_t *id);
/* A frame that stands for no code. Not while samples are decoded. */
MUST_CHECK pconv_error *builder_add_marker(pconv_builder *builder, const char *name,
                                           uint32_t *frame);

/* The profile's frame for a raw one. Any thread may call it. */
MUST_CHECK pconv_error *builder_intern_frame(pconv_builder *builder, struct raw_frame raw,
                                             uint32_t *frame);

/* Selects among samples, which it may reorder and change, and sums the rest into the profile. */
MUST_CHECK pconv_error *builder_commit(pconv_builder *builder, struct new_sample *samples,
                                       size_t count);

/* Frees what builder_intern_frame needs, once the last sample has been read. */
void builder_drop_frame_index(pconv_builder *builder);

MUST_CHECK pconv_error *builder_finish(pconv_builder *builder);

/* A raw frame of its own, even where an equal one exists. Not while samples are decoded. */
MUST_CHECK pconv_error *builder_add_raw_frame(pconv_builder *builder, struct raw_frame *raw);

/* NULL for a frame that came with its name, or that was added after the last sample. */
static inline const struct raw_frame *builder_raw_frame(const pconv_builder *builder,
                                                        uint32_t frame)
{
    uint32_t raw = frame < builder->raw_of_frame.count ? builder->raw_of_frame.items[frame] : NO_ID;
    return raw == NO_ID ? NULL : &builder->raw_frames.items[raw];
}

/* A return address is looked up inside the call that it follows. */
static inline uint64_t raw_frame_target(const struct raw_frame *raw)
{
    return raw->address - raw->is_return;
}
