/*
 * Runs numbered tasks on several threads, with a result that does not depend on how many.
 *
 * `work` runs for many tasks at once, each on the state of a lane. `commit` then runs on that lane,
 * for one task at a time and in task order, on whichever thread is free. Each thread has two lanes,
 * so that it can go on while a slower task holds up the commits. The error returned is that of the
 * first task that failed.
 */
#pragma once

#include "base/error.h"

#include <pthread.h>

#define MAX_THREADS 256
#define LANES_PER_THREAD 2

/* Lanes are numbered below this. */
static inline unsigned parallel_lanes(unsigned threads)
{
    return threads == 1 ? 1 : threads * LANES_PER_THREAD;
}

/* Only one thread does `work` on the lanes that give one number here. */
static inline unsigned thread_of_lane(unsigned lane)
{
    return lane / LANES_PER_THREAD;
}

/*
 * One piece of work on a thread of its own, beside a phase that has use for only one. When that is
 * done, the thread joins the job that is running. A zeroed sideline is idle.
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

/* Does nothing if there is no thread to be had. */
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
    pconv_error *(*aside)(void *context); /* other work, done between tasks while there are more */
    struct sideline *sideline;            /* counts as one of the threads */
};

MUST_CHECK pconv_error *parallel_run(const struct parallel_job *job);

/* The processors that this process may use. */
unsigned parallel_default_threads(void);

/* How many tasks of `size` items each it takes to cover `count` items. */
static inline size_t tasks_for(size_t count, size_t size)
{
    return (count + size - 1) / size;
}
