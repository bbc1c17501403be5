/*
 * Jobs that have to wait, for a stream or for another job. Each gets a thread of its own once it
 * can start, so that the batch's threads go on with the rest.
 */
#pragma once

#include "base/error.h"

#include <pthread.h>
#include <sys/queue.h>

struct errand {
    /* May be NULL for one that is always ready. */
    bool (*is_ready)(struct errand *errand);
    /* Called once, and frees the errand. */
    pconv_error *(*run)(struct errand *errand);
    TAILQ_ENTRY(errand) link;
};

struct errand_queue {
    TAILQ_HEAD(, errand) waiting;
    unsigned running, most;
};

struct errands {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    /* Apart, so that silent streams cannot use up the threads of the other jobs. */
    struct errand_queue on_files, on_streams;
    unsigned threads;
    struct runner *last_ended; /* whose thread is still to be joined */
    pconv_error *error;
};

void errands_init(struct errands *errands, unsigned threads);
void errands_add(struct errands *errands, struct errand *errand, bool uses_stream);
/* Call it after anything that can make an errand ready. */
void errands_start_ready(struct errands *errands);
/* Waits for all. Returns `error`, or without one the first of theirs. */
MUST_CHECK pconv_error *errands_finish(struct errands *errands, pconv_error *error);
