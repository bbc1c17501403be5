/* Counter totals from buffers that were overwritten, where the newest records come first. */
#pragma once

#include "formats/perf/sample.h"

struct backward_reading {
    uint64_t time, id, tid;

    uint64_t value, previous;
    bool is_first; /* of those that survived, so what it adds is not known */
};

/* A zeroed table is empty. */
typedef TABLE(struct backward_reading, tid) backward_readings;

/* The first pass adds every reading, in any order, and then links each to the one before it. */
MUST_CHECK pconv_error *backward_add(backward_readings *readings, uint64_t time,
                                     const struct counter_reading *reading);
MUST_CHECK pconv_error *backward_link(backward_readings *readings);

/* False if the total before this one is not known. */
bool backward_previous(const backward_readings *readings, uint64_t time,
                       const struct counter_reading *reading, uint64_t *previous);
