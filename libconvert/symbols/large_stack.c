#include "symbols/large_stack.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>

/* A multiple of every page size. */
#define GUARD_SIZE ((size_t)64 << 10)

struct call {
    void (*work)(void *);
    void *context;
};

static void *run_call(void *argument)
{
    const struct call *call = argument;
    call->work(call->context);
    return NULL;
}

static bool call_on(void *stack, size_t size, struct call *call)
{
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0)
        return false;
    pthread_attr_setstack(&attributes, stack, size);
    /* The host program's asynchronous signals stay on its own threads. */
    sigset_t blocked, previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    pthread_t thread;
    errno = 0;
    bool has_started = pthread_create(&thread, &attributes, run_call, call) == 0;
    bool lacks_memory = !has_started && errno == ENOMEM;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    if (has_started)
        pthread_join(thread, NULL);
    return !lacks_memory;
}

bool large_stack_call(size_t size, void (*work)(void *), void *context)
{
    /* Map the stack here: pthread_create reports no memory and too many threads alike. */
    size = (size / GUARD_SIZE + 1) * GUARD_SIZE;
    char *block = mmap(NULL, GUARD_SIZE + size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (block == MAP_FAILED)
        return false;
    bool had_memory = mprotect(block, GUARD_SIZE, PROT_NONE) == 0 &&
                      call_on(block + GUARD_SIZE, size, &(struct call){work, context});
    munmap(block, GUARD_SIZE + size);
    return had_memory;
}
