/*
 * A comparison has two sides, the base and the new one. Each side has one or more runs, which
 * arrive as events of their own. The profile is reduced to the mean of each side. The samples of
 * the single runs are kept here, because their spread shows how large a change chance can explain.
 */
#pragma once

#include "model/profile.h"

struct comparison_method {
    bool counts_samples; /* instead of their weights */
    bool normalizes;     /* scales the base to the total of the other side */
};

struct run {
    bool is_base;
    double factor; /* scales its values when normalizing; else 1 */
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

/* The weight and the number of samples that one run has in some row of a table. */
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
