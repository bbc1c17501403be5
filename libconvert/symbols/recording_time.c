#include "symbols/recording_time.h"

#include "base/wall_time.h"
#include "events/perf_clock.h"

#include <unistd.h>

#define SECOND INT64_C(1000000000)
/* File systems take their times from a clock that moves once in each scheduler tick. */
#define TICK (SECOND / 100)

/* Two clocks may drift apart by 500 ppm, which is the most that NTP corrects. */
static int64_t least_wall_span(uint64_t span)
{
    int64_t bounded = (int64_t)MIN(span, INT64_MAX / 4);
    return bounded - bounded / 2000 - TICK;
}

/* Archives and some file systems round times down, by up to two seconds. */
static int64_t unrounded(int64_t file_time)
{
    return file_time + (file_time % SECOND ? 0 : 2 * SECOND);
}

bool file_time_precedes(int64_t file_time, int64_t wall_time)
{
    return file_time && wall_time > unrounded(file_time);
}

/*
 * The input's file was last written after its last sample, which bounds when the moment was.
 * Copying the file makes the bound later, which is still safe.
 */
static bool precedes_by_file(const struct origin *origin, uint64_t moment, int64_t wall_time)
{
    if (!origin->written)
        return false;
    int64_t written = unrounded(origin->written);
    if (!moment || moment > origin->last_time)
        return wall_time > written;
    return wall_time > written - MAX(least_wall_span(origin->last_time - moment), 0);
}

static bool precedes_by_header(const struct origin *origin, uint64_t moment, int64_t wall_time)
{
    int64_t then;
    return moment <= INT64_MAX / 2 &&
           !__builtin_add_overflow((int64_t)moment + 2 * TICK, origin->wall_minus_clock, &then) &&
           wall_time > then;
}

static bool precedes_by_now(uint64_t now, uint64_t moment, int64_t wall_time, int64_t slack)
{
    return moment <= now &&
           wall_time > clock_now(CLOCK_REALTIME) - least_wall_span(now - moment) + slack;
}

/*
 * For a recording of this machine, the running clocks say how long ago the moment was. After a
 * reboot or a suspend it was even longer ago, so a true answer still holds.
 */
static bool precedes_by_host(const struct origin *origin, uint64_t moment, int64_t wall_time,
                             enum precision precision)
{
    uint64_t now = (uint64_t)clock_now(CLOCK_MONOTONIC);
    if (origin->clock != CLOCK_OF_PERF)
        return precedes_by_now(now, moment, wall_time, 0);
    /* perf's clock stays this close to the monotonic one. */
    int64_t slack = 2 * SECOND + (int64_t)now / 2000;
    bool is_far_earlier = moment <= now && !precedes_by_now(now, moment, wall_time, -slack);
    if ((precision == ROUGHLY && is_far_earlier) || wall_time < host_boot_time() ||
        !perf_clock_now(&now))
        return precedes_by_now(now, moment, wall_time, slack);
    return precedes_by_now(now, moment, wall_time, 0);
}

bool recording_time_precedes(const struct host *host, const struct origin *origin, uint64_t moment,
                             int64_t wall_time, enum precision precision)
{
    moment = !origin->has_times ? 0 : moment ? moment : origin->first_time;
    if (precedes_by_file(origin, moment, wall_time))
        return true;
    if (!moment)
        return false;
    if (origin->has_wall_clock)
        return precedes_by_header(origin, moment, wall_time);
    /* Machines share names, and another one's clock says nothing here. */
    bool is_this_machine =
        host_is_origin(host, origin) && origin->processors == sysconf(_SC_NPROCESSORS_CONF);
    return is_this_machine && (origin->clock == CLOCK_OF_PERF || origin->clock == CLOCK_OF_JITS) &&
           precedes_by_host(origin, moment, wall_time, precision);
}
