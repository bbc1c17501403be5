/* Which samples are kept as they arrive: by process, thread, CPU, label and time. */
#pragma once

#include "base/text.h"
#include "ingest/options.h"
#include "model/samples.h"

struct id_range {
    int64_t first, last;
};

typedef VEC(struct id_range) id_ranges;

struct sample_filter {
    const struct sample_filter_options *options;
    id_ranges pids, tids, cpus;
    int64_t from, to;       /* nanoseconds from the input's first sample */
    VEC(bool) keeps_thread; /* by thread; filled in as threads appear */

    /* What the input had, for the message when nothing is selected. */
    int32_t highest_cpu;
    uint64_t latest;
    bool has_times;
};

bool sample_filter_is_asked_for(const struct sample_filter_options *options);

/* Call sample_filter_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *sample_filter_init(struct sample_filter *sample_filter,
                                           const struct sample_filter_options *options);
/* Accepts a zeroed one. */
void sample_filter_deinit(struct sample_filter *sample_filter);

MUST_CHECK pconv_error *sample_filter_judge(struct sample_filter *sample_filter,
                                            const struct profile *profile,
                                            struct new_sample *sample, uint64_t first_time,
                                            bool *is_kept);

/* Appends the values that the input had for each filter, to help the user choose one. */
void sample_filter_describe_choices(const struct sample_filter *sample_filter,
                                    const struct profile *profile, struct text *text);
