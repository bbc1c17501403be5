/*
 * Runs numbered tasks on several threads, with a result that does not depend on how many.
 *
 * `work` runs for many tasks at once, on state that belongs to its worker. `commit` then runs on
 * the same worker, for one task at a time and in task order. The error returned is that of the
 * first task that failed.
 */
#pragma once

#include "base/error.h"

#define MAX_THREADS 256

typedef pconv_error *task_fn(void *context, unsigned worker, size_t task);

struct parallel_job {
    size_t tasks;
    unsigned threads; /* workers are numbered below this */
    void *context;
    task_fn *work;
    task_fn *commit; /* may be NULL */
};

MUST_CHECK pconv_error *parallel_run(const struct parallel_job *job);

/* The processors that this process may use. */
unsigned parallel_default_threads(void);

/* How many tasks of `size` items each it takes to cover `count` items. */
static inline size_t tasks_for(size_t count, size_t size)
{
    return (count + size - 1) / size;
}
