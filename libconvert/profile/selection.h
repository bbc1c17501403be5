/* Which samples are kept as they arrive: by process, thread, CPU, label and time. */
#pragma once

#include "base/settings.h"
#include "base/text.h"
#include "profile/samples.h"

struct id_range {
    int64_t first, last;
};

typedef VEC(struct id_range) id_ranges;

struct selection {
    const pconv_options *options;
    id_ranges pids, tids, cpus;
    int64_t from, to;       /* nanoseconds from the input's first sample */
    VEC(bool) keeps_thread; /* for those of the profile's that are judged */

    /* What there was. */
    int32_t highest_cpu;
    uint64_t latest;
    bool has_times;
};

bool selection_is_asked_for(const pconv_options *options);

/* Call selection_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *selection_init(struct selection *selection, const pconv_options *options);
/* Accepts a zeroed one. */
void selection_deinit(struct selection *selection);

MUST_CHECK pconv_error *selection_judge(struct selection *selection, const struct profile *profile,
                                        struct new_sample *sample, uint64_t first_time,
                                        bool *is_kept);

/* Appends what the samples had of each thing that was selected by. */
void selection_describe_choices(const struct selection *selection, const struct profile *profile,
                                struct text *text);
