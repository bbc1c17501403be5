/* What both kinds of batch share: the cache, and the telling of outcomes. */
#pragma once

#include "pipeline/job.h"
#include "pipeline/options.h"

#include <libconvert/batch.h>
#include <pthread.h>

struct crew {
    const pconv_options *options;
    pconv_cache *cache, *own_cache;
    pconv_outcome_fn *callback;
    void *context;
    pthread_mutex_t lock;
    uint64_t done, total;
};

/* Call crew_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *crew_init(struct crew *crew, const pconv_options *options,
                                  pconv_cache *cache, pconv_outcome_fn *callback, void *context);
void crew_deinit(struct crew *crew);

/* One job, and what came of it. A zeroed struct has nothing. */
struct attempt {
    pconv_job *job;
    string_list written;
    pconv_report *report;
    pconv_error *error;
};

MUST_CHECK pconv_error *attempt_start(struct attempt *attempt, const struct crew *crew,
                                      const pconv_options *options);
void attempt_deinit(struct attempt *attempt);

/* Fills in the counts. */
MUST_CHECK pconv_error *crew_tell(struct crew *crew, pconv_outcome outcome);
