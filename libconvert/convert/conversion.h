/* The state of one conversion, from its inputs to its outputs. convert.c runs the steps. */
#pragma once

#include "convert/job.h"
#include "ingest/builder.h"
#include "transform/comparison.h"

struct conversion {
    /*
     * Set by conversion_refine. It is first, so that a pointer to it can be cast to the conversion.
     */
    pconv_profile view;
    const pconv_options *options;
    struct feedback feedback;
    struct symbolizer symbolizer;
    struct sample_filter sample_filter;
    pruning_list prunings;
    struct profile profile;
    struct comparison comparison;
    pconv_report *report;
};

/* Destroy *conversion whether or not this succeeds. */
MUST_CHECK pconv_error *conversion_create(const pconv_options *options, pconv_cache *cache,
                                          size_t inputs, struct conversion **conversion);
/* Sets it to NULL, which it also accepts. */
void conversion_destroy(struct conversion **conversion);

/* `run` is as in struct event. Call builder_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *conversion_start_builder(struct conversion *conversion,
                                                 pconv_builder *builder, const pconv_input *input,
                                                 int32_t run);

/* Applies the transforms and makes the report. `traits` combines those of all output formats. */
MUST_CHECK pconv_error *conversion_refine(struct conversion *conversion, unsigned traits);
