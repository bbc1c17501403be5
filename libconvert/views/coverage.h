/* How much of a profile has names, and how much of that can be trusted. */
#pragma once

#include "views/view.h"

/* A sample's weight goes to the frame that was running. Negative weights count by their size. */
struct coverage_part {
    uint64_t weight;
    uint64_t unnamed_weight, unverified_weight;
    uint64_t named_frames, unnamed_frames; /* over all samples, without markers */
};

/* A zeroed one is empty. */
struct coverage {
    struct coverage_part all;
    struct coverage_part *modules;
    struct coverage_part unmapped; /* addresses outside every mapping */
    struct coverage_part loose;    /* other frames without a module, and samples without frames */
};

/* Measures the shown event and its base. Free `modules` whether or not this succeeds. */
MUST_CHECK pconv_error *coverage_measure(struct coverage *coverage, const pconv_profile *view);
