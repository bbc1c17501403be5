/* Two sides, each of one or more runs. The profile keeps their means, and this keeps the runs. */
#pragma once

#include "model/profile.h"

struct comparison_method {
    bool counts_samples; /* instead of their weights */
    bool normalizes;     /* scales the base to the total of the other side */
};

struct run {
    bool is_base;
    double factor; /* from its values to those of the profile, as if it were its side's only run */
};

struct run_sample {
    uint32_t stack, thread, run;
    int64_t samples, value;
};

/* A zeroed one compares nothing. */
struct comparison {
    VEC(struct run) runs;
    size_t base_runs;
    VEC(struct run_sample) samples;
};

/* Leaves the profile with two events: 0 is the mean of the runs like `event`, and 1 the base's. */
MUST_CHECK pconv_error *comparison_init(struct comparison *comparison, struct profile *profile,
                                        uint32_t event, struct comparison_method method);
void comparison_deinit(struct comparison *comparison);

/* What one run has of something. */
struct tally_cell {
    int64_t value, samples;
};

struct change {
    double base, now; /* means */
    double noise;     /* the size of a change that chance explains */
};

/* `cells` has one for each run, `stride` apart. */
struct change comparison_measure(const struct comparison *comparison,
                                 const struct tally_cell *cells, size_t stride);

static inline bool change_stands_out(struct change change)
{
    return change.now - change.base > change.noise || change.base - change.now > change.noise;
}
