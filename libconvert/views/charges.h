/* Sums the samples of a view into the rows of a table. */
#pragma once

#include "transform/comparison.h"
#include "views/captions.h"

struct charged_rows {
    const pconv_profile *view;
    enum row_key by;
    const struct captions *captions;
    const uint32_t *row_of; /* by caption, thread or location, as `by` says */
    size_t count, runs;

    /* charge_rows makes these, and the caller frees them. A last row sums the whole profile. */
    struct tally_cell *cells; /* self and total, by row and run */
    bool *is_used;            /* by row */
};

/* A row that a stack has several times, as in recursion, is charged once. */
MUST_CHECK pconv_error *charge_rows(struct charged_rows *rows);

static inline size_t charged_sample_count(const pconv_profile *view)
{
    return view->comparison ? view->comparison->samples.count : view->profile->samples.count;
}

/* False for a sample of another event. */
bool charged_sample(const pconv_profile *view, size_t number, struct run_sample *sample);

static inline void add_to_cell(struct tally_cell *cell, int64_t value, int64_t samples)
{
    cell->value += value;
    cell->samples += samples;
}
