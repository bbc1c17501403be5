/*
 * Runs numbered tasks on several threads, with a result that does not depend on how many.
 *
 * A task has two steps. `work` runs for many tasks at once, and leaves its result in a lane, which
 * is one of the caller's result buffers. `commit` then merges that result. Commits run one at a
 * time and in task order, on whichever thread is free. Each thread has two lanes, so it can start a
 * task while its last result waits to be merged. If tasks fail, the error of the lowest-numbered
 * one is returned.
 */
#pragma once

#include "base/error.h"

#include <pthread.h>

#define MAX_THREADS 256
#define LANES_PER_THREAD 2

/* How many result buffers a caller needs for this many threads. */
static inline unsigned parallel_lanes(unsigned threads)
{
    return threads == 1 ? 1 : threads * LANES_PER_THREAD;
}

/* The thread that does the `work` of this lane. Use it to index state that a thread owns. */
static inline unsigned thread_of_lane(unsigned lane)
{
    return lane / LANES_PER_THREAD;
}

/*
 * A sideline does one piece of work on a second thread, during a phase that otherwise uses only
 * one. When that work is done, the thread helps with the parallel job that is running. A zeroed
 * sideline is idle.
 */
struct sideline {
    void (*work)(void *context);
    void *context;
    bool is_started;
    pthread_t thread;
    pthread_mutex_t lock; /* guards the rest */
    struct worker_thread *next;
    bool is_done;
};

/* Does nothing if the thread cannot be started. */
void sideline_start(struct sideline *sideline, void (*work)(void *context), void *context);
void sideline_join(struct sideline *sideline);

typedef pconv_error *task_fn(void *context, unsigned lane, size_t task);

struct parallel_job {
    size_t tasks;
    unsigned threads;
    void *context;
    task_fn *work;
    /* These may be NULL. */
    task_fn *commit;
    pconv_error *(*aside)(void *context); /* extra work that threads do between tasks */
    struct sideline *sideline;            /* counts as one of the threads */
};

MUST_CHECK pconv_error *parallel_run(const struct parallel_job *job);

/* The number of processors that this process may use, up to 16. */
unsigned parallel_default_threads(void);

/* How many tasks of `size` items each it takes to cover `count` items. */
static inline size_t tasks_for(size_t count, size_t size)
{
    return (count + size - 1) / size;
}
