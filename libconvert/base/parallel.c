#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* A turn usually comes sooner than a sleeping thread would wake. */
#define YIELDS_BEFORE_SLEEP 200

struct run {
    const struct parallel_job *job;
    atomic_size_t next_task;
    atomic_size_t turn; /* the task that may commit */
    atomic_bool failed;
    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    pconv_error *error;
    size_t failed_task;
};

struct worker {
    struct run *run;
    unsigned number;
    pthread_t thread;
};

static void record_failure(struct run *run, size_t task, pconv_error *error)
{
    pthread_mutex_lock(&run->lock);
    if (!run->error || task < run->failed_task) {
        pconv_error_free(run->error);
        run->error = error;
        run->failed_task = task;
    } else {
        pconv_error_free(error);
    }
    run->failed = true;
    pthread_mutex_unlock(&run->lock);
}

static void await_turn(struct run *run, size_t task)
{
    for (int i = 0; i < YIELDS_BEFORE_SLEEP && run->turn != task; i++)
        sched_yield();
    pthread_mutex_lock(&run->lock);
    while (run->turn != task)
        pthread_cond_wait(&run->turn_changed, &run->lock);
    pthread_mutex_unlock(&run->lock);
}

static void pass_turn(struct run *run)
{
    pthread_mutex_lock(&run->lock);
    run->turn++;
    pthread_cond_broadcast(&run->turn_changed);
    pthread_mutex_unlock(&run->lock);
}

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    struct run *run = worker->run;
    const struct parallel_job *job = run->job;
    while (!run->failed) {
        size_t task = run->next_task++;
        if (task >= job->tasks)
            break;
        pconv_error *error = job->work(job->context, worker->number, task);
        if (job->commit) {
            await_turn(run, task);
            if (!error && !run->failed)
                error = job->commit(job->context, worker->number, task);
        }
        if (error)
            record_failure(run, task, error);
        if (job->commit)
            pass_turn(run);
    }
    return NULL;
}

/* Returns how many workers there are, the caller included. Fewer than asked is only slower. */
static unsigned start_workers(struct run *run, struct worker *workers, unsigned wanted)
{
    unsigned started = 1;
    workers[0] = (struct worker){.run = run};
    /* The host program's asynchronous signals stay on its own threads. */
    sigset_t blocked, previous;
    sigfillset(&blocked);
    static const int raised_by_worker[] = {SIGPIPE, SIGXFSZ, SIGSEGV, SIGBUS, SIGFPE, SIGPROF};
    for (size_t i = 0; i < COUNT_OF(raised_by_worker); i++)
        sigdelset(&blocked, raised_by_worker[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    for (; started < wanted; started++) {
        struct worker *worker = &workers[started];
        *worker = (struct worker){.run = run, .number = started};
        if (pthread_create(&worker->thread, NULL, run_worker, worker) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

pconv_error *parallel_run(const struct parallel_job *job)
{
    struct run run = {
        .job = job,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_changed = PTHREAD_COND_INITIALIZER,
    };
    struct worker workers[MAX_THREADS];
    unsigned wanted = (unsigned)MIN(MIN(job->threads, MAX_THREADS), job->tasks);
    unsigned started = start_workers(&run, workers, wanted);
    run_worker(&workers[0]);
    for (unsigned i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_cond_destroy(&run.turn_changed);
    pthread_mutex_destroy(&run.lock);
    return run.error;
}

unsigned parallel_default_threads(void)
{
    /* Past this, the parts that run in order set the pace and more threads only cost memory. */
    const int enough = 16;
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return (unsigned)enough;
    int count = CPU_COUNT(&allowed);
    return (unsigned)MAX(MIN(count, enough), 1);
}
