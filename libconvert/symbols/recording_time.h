/* Relating the times of files to the times of a recording, whose clock counts from a boot. */
#pragma once

#include "symbols/host.h"

enum precision {
    ROUGHLY, /* skips perf's clock when the two times are seconds apart */
    EXACTLY, /* may ask the kernel for perf's clock, which takes some milliseconds */
};

/*
 * Whether a wall-clock time is shown to be later than a moment on the recording's clock. Moment 0
 * stands for all that had happened when the recording began.
 */
bool recording_time_precedes(const struct host *host, const struct origin *origin, uint64_t moment,
                             int64_t wall_time, enum precision precision);

/* Whether a wall-clock time is shown to be later than a file's time, which is 0 if unknown. */
bool file_time_precedes(int64_t file_time, int64_t wall_time);
