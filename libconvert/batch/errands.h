/*
 * An errand is a job that has to wait, for a stream or for another job. It gets a thread of its own
 * when it can start, so that the batch's threads are free for the other jobs.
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
    /* Two queues, so that silent streams cannot use up the threads that other errands need. */
    struct errand_queue on_files, on_streams;
    unsigned threads;
    struct runner *last_ended; /* whose thread is still to be joined */
    pconv_error *error;
};

void errands_init(struct errands *errands, unsigned threads);
void errands_add(struct errands *errands, struct errand *errand, bool uses_stream);
/* Call it after anything that can make an errand ready. */
void errands_start_ready(struct errands *errands);
/* Waits for all errands. Returns `error` if it is set, or else the first error of an errand. */
MUST_CHECK pconv_error *errands_finish(struct errands *errands, pconv_error *error);
