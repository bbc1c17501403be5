/* What an input says about the machine and the time that it was recorded on. */
#pragma once

#include "base/common.h"

struct origin {
    /* Empty where the input does not say. */
    char hostname[256];
    char release[256]; /* of the kernel */
    char machine[64];  /* as uname -m prints it */

    bool has_times; /* if not, a record's position stands in for its time */
    bool has_wall_clock;
    int64_t wall_minus_clock; /* nanoseconds from the recording's clock to 1970's */
    uint64_t last_time;       /* of its samples, or 0 */
    int64_t written;          /* wall clock by which the recording had ended, or 0 */
};
