/* A trace's slices, which become samples: each stack gets the time for which its innermost slice
 * runs alone. */
#pragma once

#include "ingest/direct.h"

struct slice {
    uint64_t start, end; /* nanoseconds */
    uint32_t frame;
};

struct track {
    int64_t pid, tid;
    uint32_t name; /* in the profile's strings */
    VEC(struct slice) slices;
    VEC(size_t) begun; /* those that wait for their end */
};

/* How nanoseconds become weights. */
struct slice_weighing {
    uint32_t event;
    int64_t nanoseconds_per_digit;
    unsigned scale;
    bool has_times;
    uint64_t origin; /* is added to times */
};

/* Sorts the track's slices. */
MUST_CHECK pconv_error *track_add_samples(struct track *track, pconv_builder *builder,
                                          uint32_t thread, const struct slice_weighing *weighing);
