/* Times, in nanoseconds. */
#pragma once

#include "base/common.h"

#include <time.h>

static inline int64_t nanoseconds_of(struct timespec time)
{
    const int64_t billion = 1000000000, limit = INT64_MAX / billion - 1;
    return MAX(MIN((int64_t)time.tv_sec, limit), -limit) * billion + time.tv_nsec;
}

static inline int64_t clock_now(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return nanoseconds_of(time);
}

/* Reads Unix seconds or ISO 8601 as nanoseconds since 1970. A time without a zone is in UTC. */
bool wall_time_parse(const char *text, int64_t *time);
