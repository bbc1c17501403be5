/* The V8 profiles in a trace. Each is one CpuProfile event, or comes in chunks under an id. */
#pragma once

#include "formats/cpuprofile/tree.h"

enum piece_kind {
    PIECE_WHOLE, /* a CpuProfile event */
    PIECE_START, /* a Profile event */
    PIECE_CHUNK,
};

struct profile_piece {
    uint64_t time;
    int64_t pid, tid, id;
    enum piece_kind kind;
    struct v8_tree tree;
};

struct thread_profile {
    uint64_t start;
    int64_t pid, tid;
    bool was_started; /* by a Profile event, so its times are on the trace's clock */
    struct v8_tree tree;
};

/* A zeroed one is empty. */
struct trace_profiles {
    VEC(struct profile_piece) pieces;
    VEC(struct thread_profile) joined;
};

void trace_profiles_deinit(struct trace_profiles *profiles);

/* Joins the pieces into profiles, and sorts those by their starts. */
MUST_CHECK pconv_error *trace_profiles_join(struct trace_profiles *profiles);
