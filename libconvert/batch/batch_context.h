/* What --batch and --out-dir share: the cache, the turns, and the callback for outcomes. */
#pragma once

#include "batch/errands.h"
#include "batch/turns.h"
#include "convert/job.h"
#include "convert/options.h"

#include <libconvert/batch.h>
#include <pthread.h>
#include <stdatomic.h>

struct batch_context {
    const pconv_options *options;
    pconv_cache *cache, *own_cache;
    pconv_outcome_fn *callback;
    void *context;
    pthread_mutex_t lock;
    uint64_t done, total;
    struct turns turns;
    struct errands errands;
    atomic_bool is_dismissed; /* the callback has asked to end the batch */
};

/* Call batch_context_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *batch_context_init(struct batch_context *batch_context,
                                           const pconv_options *options, pconv_cache *cache,
                                           pconv_outcome_fn *callback, void *context);
void batch_context_deinit(struct batch_context *batch_context);

/* Adds the running totals to the outcome, and passes it to the callback. */
MUST_CHECK pconv_error *batch_context_tell(struct batch_context *batch_context,
                                           pconv_outcome outcome);
