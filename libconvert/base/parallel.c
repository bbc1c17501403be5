#include "base/parallel.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/* A thread without a free lane spins briefly, because waking from sleep would take longer. */
#define YIELDS_BEFORE_SLEEP 200
#define MAX_LANES ((size_t)MAX_THREADS * LANES_PER_THREAD)

struct run {
    const struct parallel_job *job;
    pthread_mutex_t lock;
    pthread_cond_t lane_freed;
    size_t next_task;
    size_t end;         /* tasks from here on are not run; lowered when a task fails */
    atomic_size_t turn; /* the next task to commit */
    bool is_committing;
    bool is_taken[MAX_LANES];
    uint16_t
        /*
         * The lane that holds each finished task's result, plus one; 0 means none. Indexed by task
         * modulo MAX_LANES.
         */
        waiting[MAX_LANES];
    pconv_error *error;
};

struct worker_thread {
    struct run *run;
    unsigned number;
    pthread_t thread;
};

/* The functions down to run_worker are called with the lock held. */
static void note_result(struct run *run, size_t task, pconv_error *error)
{
    if (!error || (run->error && task >= run->end)) {
        pconv_error_free(error);
        return;
    }
    pconv_error_free(run->error);
    run->error = error;
    run->end = task;
    pthread_cond_broadcast(&run->lane_freed);
}

static pconv_error *call_unlocked(struct run *run, task_fn *function, unsigned lane, size_t task)
{
    pthread_mutex_unlock(&run->lock);
    pconv_error *error = function(run->job->context, lane, task);
    pthread_mutex_lock(&run->lock);
    return error;
}

static void commit_what_is_due(struct run *run)
{
    if (run->is_committing)
        return;
    run->is_committing = true;
    for (uint16_t *due; run->turn < run->end && *(due = &run->waiting[run->turn % MAX_LANES]);
         run->turn++) {
        note_result(run, run->turn, call_unlocked(run, run->job->commit, *due - 1U, run->turn));
        run->is_taken[*due - 1] = false;
        *due = 0;
        pthread_cond_broadcast(&run->lane_freed);
    }
    run->is_committing = false;
}

/* Waits until one of this thread's lanes is free. Returns false when no task is left. */
static bool find_lane(struct run *run, unsigned thread, unsigned *lane)
{
    for (bool has_yielded = false; run->next_task < run->end; has_yielded = !has_yielded) {
        for (*lane = thread * LANES_PER_THREAD; thread_of_lane(*lane) == thread; ++*lane)
            if (!run->is_taken[*lane])
                return true;
        if (has_yielded) {
            pthread_cond_wait(&run->lane_freed, &run->lock);
            continue;
        }
        size_t turn = run->turn;
        pthread_mutex_unlock(&run->lock);
        for (int i = 0; i < YIELDS_BEFORE_SLEEP && run->turn == turn; i++)
            sched_yield();
        pthread_mutex_lock(&run->lock);
    }
    return false;
}

static void *run_worker(void *argument)
{
    const struct worker_thread *worker = argument;
    struct run *run = worker->run;
    const struct parallel_job *job = run->job;
    pthread_mutex_lock(&run->lock);
    for (unsigned lane; find_lane(run, worker->number, &lane);) {
        size_t task = run->next_task++;
        run->is_taken[lane] = job->commit != NULL;
        note_result(run, task, call_unlocked(run, job->work, lane, task));
        if (job->commit) {
            run->waiting[task % MAX_LANES] = (uint16_t)(lane + 1);
            commit_what_is_due(run);
        }
        if (job->aside && run->next_task < run->end) {
            pthread_mutex_unlock(&run->lock);
            pconv_error *error = job->aside(job->context);
            pthread_mutex_lock(&run->lock);
            note_result(run, run->next_task, error);
        }
    }
    pthread_mutex_unlock(&run->lock);
    return NULL;
}

static bool start_thread(pthread_t *thread, void *(*routine)(void *), void *argument)
{
    /* The host program's asynchronous signals stay on its own threads. */
    sigset_t blocked, previous;
    sigfillset(&blocked);
    static const int raised_by_worker[] = {SIGPIPE, SIGXFSZ, SIGSEGV, SIGBUS, SIGFPE, SIGPROF};
    for (size_t i = 0; i < COUNT_OF(raised_by_worker); i++)
        sigdelset(&blocked, raised_by_worker[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    bool has_started = pthread_create(thread, NULL, routine, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return has_started;
}

static void *run_sideline(void *argument)
{
    struct sideline *sideline = argument;
    sideline->work(sideline->context);
    pthread_mutex_lock(&sideline->lock);
    struct worker_thread *next = sideline->next;
    sideline->is_done = true;
    pthread_mutex_unlock(&sideline->lock);
    return next ? run_worker(next) : NULL;
}

void sideline_start(struct sideline *sideline, void (*work)(void *), void *context)
{
    *sideline = (struct sideline){work, context, .lock = PTHREAD_MUTEX_INITIALIZER};
    sideline->is_started = start_thread(&sideline->thread, run_sideline, sideline);
}

void sideline_join(struct sideline *sideline)
{
    if (sideline->is_started)
        pthread_join(sideline->thread, NULL);
    sideline->is_started = false;
}

/*
 * Tells the sideline's thread which worker to become when its own work ends. Returns true if that
 * work is still going on. Otherwise it is too late, and the thread is joined.
 */
static bool sideline_redirect(struct sideline *sideline, struct worker_thread *next)
{
    if (!sideline || !sideline->is_started)
        return false;
    pthread_mutex_lock(&sideline->lock);
    bool is_done = sideline->is_done;
    sideline->next = next;
    pthread_mutex_unlock(&sideline->lock);
    if (is_done)
        sideline_join(sideline);
    return !is_done;
}

pconv_error *parallel_run(const struct parallel_job *job)
{
    struct run run = {job, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .end = job->tasks};
    struct worker_thread workers[MAX_THREADS];
    unsigned threads = MAX(MIN(job->threads, MAX_THREADS), 1), started = 1;
    for (unsigned i = 0; i < threads; i++)
        workers[i] = (struct worker_thread){&run, i};
    if (threads > 1 && sideline_redirect(job->sideline, &workers[threads - 1]))
        threads--;
    /* A thread that cannot be started is no error, since the others do its share. */
    while (started < MIN(threads, job->tasks) &&
           start_thread(&workers[started].thread, run_worker, &workers[started]))
        started++;
    run_worker(&workers[0]);
    for (unsigned i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
    sideline_redirect(job->sideline, NULL);
    pthread_cond_destroy(&run.lane_freed);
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
