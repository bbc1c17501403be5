/* What an input says about the machine and the time that it was recorded on. */
#pragma once

#include "base/common.h"

#include <sys/types.h>

/* How the recording's clock follows from the processor's time stamp counter. */
struct tsc_scale {
    uint64_t shift, multiplier, zero; /* the multiplier is 0 if unknown */
    uint64_t cycles, mask;            /* for a counter that wraps; else the mask is 0 */
};

static inline uint64_t tsc_to_time(const struct tsc_scale *scale, uint64_t count)
{
    if (scale->mask)
        count = scale->cycles + ((count - scale->cycles) & scale->mask);
    uint64_t whole = count >> scale->shift, part = count - (whole << scale->shift);
    return scale->zero + whole * scale->multiplier + (part * scale->multiplier >> scale->shift);
}

enum recording_clock {
    CLOCK_OF_PERF, /* the scheduler's, which is perf's default */
    CLOCK_OF_JITS, /* CLOCK_MONOTONIC */
    CLOCK_OTHER,
    CLOCK_OF_EACH_JIT, /* there is no recording, and times are a jitdump's own */
};

struct origin {
    /* Empty where the input does not say. */
    char hostname[256];
    char release[256]; /* of the kernel */
    char machine[64];  /* as uname -m prints it */
    long processors;   /* online or not */

    bool has_times;           /* if not, a record's position stands in for its time */
    bool is_live;             /* it comes from this machine as it runs now */
    uint64_t kernel_roots[8]; /* return addresses at the root of kernel stacks; 0 ends the list */
    bool lacks_kernel_map;    /* so kallsyms also has to say where modules and BPF programs are */
    enum recording_clock clock;
    struct tsc_scale tsc;
    uid_t owner; /* of the input's file */
    bool has_wall_clock;
    int64_t wall_minus_clock;                /* add it to a time to get nanoseconds since 1970 */
    uint64_t first_time, last_time;          /* of its samples, or 0 */
    int64_t written;                         /* wall clock by which the recording had ended, or 0 */
    int64_t capture_start, capture_duration; /* where a program states them; else 0 */
    uint32_t stack_copy_size;                /* 0 unless samples carry copies of the stack */
};

static inline void origin_note_kernel_root(struct origin *origin, uint64_t address)
{
    uint64_t *roots = origin->kernel_roots;
    size_t at = 0;
    while (at < COUNT_OF(origin->kernel_roots) && roots[at] && roots[at] != address)
        at++;
    if (at < COUNT_OF(origin->kernel_roots))
        roots[at] = address;
}

static inline void origin_note_time(struct origin *origin, uint64_t time)
{
    origin->first_time = origin->last_time ? MIN(origin->first_time, time) : time;
    origin->last_time = MAX(origin->last_time, time);
}
