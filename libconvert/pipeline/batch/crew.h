/* What both kinds of batch share: the cache, the turns, and the telling of outcomes. */
#pragma once

#include "pipeline/batch/errands.h"
#include "pipeline/batch/turns.h"
#include "pipeline/job.h"
#include "pipeline/options.h"

#include <libconvert/batch.h>
#include <pthread.h>
#include <stdatomic.h>

struct crew {
    const pconv_options *options;
    pconv_cache *cache, *own_cache;
    pconv_outcome_fn *callback;
    void *context;
    pthread_mutex_t lock;
    uint64_t done, total;
    struct turns turns;
    struct errands errands;
    atomic_bool is_dismissed; /* the callback has ended the batch */
};

/* Call crew_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *crew_init(struct crew *crew, const pconv_options *options,
                                  pconv_cache *cache, pconv_outcome_fn *callback, void *context);
void crew_deinit(struct crew *crew);

/* Fills in the counts. */
MUST_CHECK pconv_error *crew_tell(struct crew *crew, pconv_outcome outcome);
