#include "batch/errands.h"

#include "base/parallel.h"
#include "io/memory_limits.h"

#include <signal.h>
#include <unistd.h>

#define FEWEST_ON_STREAMS 8
/* Each waiting job holds a stack and a few descriptors. Leave most of both for running jobs. */
#define BYTES_PER_STREAM (UINT64_C(32) << 20)
#define DESCRIPTORS_PER_STREAM 8

struct runner {
    struct sideline thread;
    struct errands *errands;
    struct errand_queue *queue;
    struct errand *errand;
};

void errands_init(struct errands *errands, unsigned threads)
{
    uint64_t affordable = MIN(memory_usable(memory_limits_read()) / BYTES_PER_STREAM,
                              (uint64_t)sysconf(_SC_OPEN_MAX) / DESCRIPTORS_PER_STREAM);
    *errands = (struct errands){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    errands->on_files.most = threads;
    errands->on_streams.most = (unsigned)MIN(MAX(affordable, FEWEST_ON_STREAMS), MAX_THREADS);
    TAILQ_INIT(&errands->on_files.waiting);
    TAILQ_INIT(&errands->on_streams.waiting);
}

static void reap(struct runner *runner)
{
    if (runner)
        sideline_join(&runner->thread);
    free(runner);
}

/* The caller has counted it as running. Returns with the lock held. */
static void perform(struct errands *errands, struct errand_queue *queue, struct errand *errand)
{
    pconv_error *error = errand->run(errand);
    pthread_mutex_lock(&errands->lock);
    if (errands->error)
        pconv_error_free(error);
    else
        errands->error = error;
    queue->running--;
    pthread_cond_broadcast(&errands->ended);
}

static void start_ready(struct errands *errands);

static void run_on_own_thread(void *context)
{
    struct runner *runner = context;
    struct errands *errands = runner->errands;
    /* A reader that goes away must fail its own job, and not end the process. */
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(runner->queue == &errands->on_streams ? SIG_BLOCK : SIG_UNBLOCK, &broken_pipe,
                    NULL);
    perform(errands, runner->queue, runner->errand);
    start_ready(errands);
    struct runner *previous = errands->last_ended;
    errands->last_ended = runner;
    errands->threads--;
    pthread_cond_broadcast(&errands->ended);
    pthread_mutex_unlock(&errands->lock);
    reap(previous);
}

static bool start_thread(struct errands *errands, struct errand_queue *queue, struct errand *errand)
{
    struct runner *runner = malloc(sizeof *runner);
    if (!runner)
        return false;
    *runner = (struct runner){.errands = errands, .queue = queue, .errand = errand};
    sideline_start(&runner->thread, run_on_own_thread, runner);
    if (!runner->thread.is_started) {
        free(runner);
        return false;
    }
    errands->threads++;
    return true;
}

/* Starts ready errands. Returns true if it dropped the lock, so the queues may have changed. */
static bool start_from(struct errands *errands, struct errand_queue *queue, struct errand *errand)
{
    for (struct errand *next; errand && queue->running < queue->most; errand = next) {
        next = TAILQ_NEXT(errand, link);
        if (errand->is_ready && !errand->is_ready(errand))
            continue;
        TAILQ_REMOVE(&queue->waiting, errand, link);
        if (start_thread(errands, queue, errand)) {
            queue->running++;
        } else if (queue->running) {
            TAILQ_INSERT_HEAD(&queue->waiting, errand, link);
            break;
        } else {
            /* No thread can be started and none is running, so do the work on this one. */
            queue->running++;
            pthread_mutex_unlock(&errands->lock);
            perform(errands, queue, errand);
            return true;
        }
    }
    return false;
}

static void start_ready(struct errands *errands)
{
    while (start_from(errands, &errands->on_files, TAILQ_FIRST(&errands->on_files.waiting)) ||
           start_from(errands, &errands->on_streams, TAILQ_FIRST(&errands->on_streams.waiting)))
        continue;
}

void errands_add(struct errands *errands, struct errand *errand, bool uses_stream)
{
    struct errand_queue *queue = uses_stream ? &errands->on_streams : &errands->on_files;
    pthread_mutex_lock(&errands->lock);
    TAILQ_INSERT_TAIL(&queue->waiting, errand, link);
    if (start_from(errands, queue, errand))
        start_ready(errands);
    pthread_mutex_unlock(&errands->lock);
}

void errands_start_ready(struct errands *errands)
{
    pthread_mutex_lock(&errands->lock);
    start_ready(errands);
    pthread_mutex_unlock(&errands->lock);
}

pconv_error *errands_finish(struct errands *errands, pconv_error *error)
{
    pthread_mutex_lock(&errands->lock);
    start_ready(errands);
    while (errands->threads)
        pthread_cond_wait(&errands->ended, &errands->lock);
    pthread_mutex_unlock(&errands->lock);
    reap(errands->last_ended);
    if (!error)
        return errands->error;
    pconv_error_free(errands->error);
    return error;
}
