/* A trace's slices, which become samples: each stack gets the time for which its innermost slice
 * runs alone. */
#pragma once

#include "ingest/reader.h"

/* The end of a slice that was still running when the trace stopped. */
#define UNENDED ((uint64_t)INT64_MAX + 1)

struct slice {
    uint64_t start, end; /* nanoseconds */
    uint32_t frame;
};

/* A B or an E event. */
struct edge {
    uint64_t time;
    uint32_t name;  /* a number that equal names share; 0 if there is none */
    uint32_t slice; /* that a B begins; NO_ID for an E */
};

struct track {
    int64_t pid, tid;
    uint32_t name; /* in the profile's strings */
    VEC(struct slice) slices;
    VEC(struct edge) edges;
    int64_t sampled_until; /* by V8's profiles */
};

/* What was irregular about the slices, counted over all tracks. */
struct slice_faults {
    uint64_t stray_ends, unended, overlapping;
};

/* edges.c: gives the slices that B events began their ends. */
MUST_CHECK pconv_error *track_pair_edges(struct track *track, struct slice_faults *faults);

/* How nanoseconds become weights. */
struct slice_weighing {
    uint32_t event;
    int64_t nanoseconds_per_digit;
    unsigned scale;
    bool has_times;
    uint64_t origin;    /* is added to times */
    uint64_t last_time; /* of the trace */
};

/* Sorts the track's slices. */
MUST_CHECK pconv_error *track_add_samples(struct track *track, pconv_builder *builder,
                                          uint32_t thread, const struct slice_weighing *weighing,
                                          struct slice_faults *faults);
