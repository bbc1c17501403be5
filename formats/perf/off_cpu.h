/* --off-cpu and --wall for a perf.data. */
#pragma once

#include "formats/perf/recording.h"
#include "ingest/reader.h"

static inline bool off_cpu_is_asked_for(const struct recording *recording)
{
    return builder_options(recording->builder)->off_cpu ||
           builder_options(recording->builder)->wall;
}

/* In the first pass. */
MUST_CHECK pconv_error *off_cpu_note_sample(struct recording *recording, const struct attr *attr,
                                            const struct record *record);
MUST_CHECK pconv_error *off_cpu_note_record(struct recording *recording,
                                            const struct record *record, struct trailer trailer);

/* Once the builder is sealed: adds the event, or says what the recording lacks. */
MUST_CHECK pconv_error *off_cpu_prepare(struct recording *recording);

/* In the second pass, after the sample's own event. `labels` is scratch space. */
MUST_CHECK pconv_error *off_cpu_add_sample(const struct recording *recording,
                                           const struct attr *attr,
                                           const struct perf_sample *sample, struct text *labels,
                                           struct chunk *chunk);
MUST_CHECK pconv_error *off_cpu_add_unsampled(const struct recording *recording,
                                              struct text *labels, struct chunk *chunk);
