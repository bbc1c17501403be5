#include "io/temporaries.h"

#include <libconvert/job.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#define LONGEST_WAIT_MS 10000

static LIST_HEAD(, temporary) temporaries;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint graces;
static atomic_bool is_abandoned;

pconv_error *grace_begin(struct grace *grace)
{
    /* Block signals, or a handler could run on this thread and wait forever for this grace. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &grace->signals);
    grace->is_held = true;
    graces++;
    if (!is_abandoned)
        return NULL;
    grace_end(grace);
    return error_new(PCONV_ERROR_CANCELLED, "the outputs were abandoned");
}

void grace_end(struct grace *grace)
{
    if (!grace->is_held)
        return;
    grace->is_held = false;
    graces--;
    pthread_sigmask(SIG_SETMASK, &grace->signals, NULL);
}

void temporaries_add(struct temporary *temporary)
{
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&temporaries, temporary, link);
    pthread_mutex_unlock(&lock);
}

void temporaries_remove(struct temporary *temporary)
{
    pthread_mutex_lock(&lock);
    LIST_REMOVE(temporary, link);
    pthread_mutex_unlock(&lock);
}

void pconv_abandon_outputs(void)
{
    is_abandoned = true;
    /*
     * Do not wait forever: a grace's holder may need a malloc lock that the interrupted thread has.
     */
    for (int waited = 0; graces && waited < LONGEST_WAIT_MS; waited++)
        poll(NULL, 0, 1);
    for (const struct temporary *each = LIST_FIRST(&temporaries); each;
         each = LIST_NEXT(each, link))
        unlink(each->path);
}
