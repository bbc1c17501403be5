/* What a trace holds. events.c gathers it from the JSON, and reader.c makes samples of it. */
#pragma once

#include "formats/chrome/profiles.h"
#include "formats/chrome/slices.h"

/* One of the top-level "samples", or a P event with a stack. */
struct trace_sample {
    uint64_t time; /* or NO_TIME */
    int64_t node;  /* in the trace's stack_frames */
    struct decimal weight;
    uint32_t track, name; /* the name is one of the trace's words */
    int32_t cpu;
};

/* The kinds of events that give no stack any time. */
enum passed_kind {
    PASSED_TOTAL,
    PASSED_ASYNC,
    PASSED_INSTANT,
    PASSED_FLOW,
    PASSED_COUNTER,
    PASSED_OTHER,
    PASSED_KINDS
};

/* A zeroed one is empty. */
struct trace {
    TABLE(struct track, tid) tracks;
    struct trace_profiles profiles;
    VEC(struct trace_sample) samples;
    struct v8_tree stack_frames;
    struct string_pool words; /* names, and those that stand for ids */
    uint64_t last_time;
    uint64_t passed[PASSED_KINDS];

    /* What pconv's own traces say about their weights. */
    struct text event, unit;
    struct decimal nanoseconds_per_unit;
    bool lacks_times;
    uint64_t origin;
};

/* Call trace_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *trace_read(struct trace *trace, pconv_builder *builder,
                                   const pconv_input *input);
void trace_deinit(struct trace *trace);

/* The pointer lasts until the next call. */
MUST_CHECK pconv_error *trace_track(struct trace *trace, int64_t pid, int64_t tid,
                                    struct track **track);
