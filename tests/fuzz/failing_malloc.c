/*
 * Linked into a command, this fails the allocation whose number is in FAIL_ALLOCATION, in the
 * libraries too. With 0 none fails, and the count is written to standard error at exit.
 */
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* The sanitizers' allocator, if there is one; else glibc's. They call these before they are set up.
 */
#define UNWATCHED __attribute__((no_sanitize("address", "thread", "undefined")))
#ifdef __clang__
#undef UNWATCHED
#define UNWATCHED \
    __attribute__((disable_sanitizer_instrumentation, no_sanitize("address", "undefined")))
#endif
#define REPLACE(name, parameters, arguments)                                                     \
    void *__interceptor_##name parameters __attribute__((weak));                                 \
    void *__libc_##name parameters;                                                              \
    UNWATCHED __attribute__((visibility("default"))) void *name parameters                       \
    {                                                                                            \
        return fails() ? NULL                                                                    \
                       : (__interceptor_##name ? __interceptor_##name : __libc_##name)arguments; \
    }

static long doomed;
static atomic_long counted;
static bool has_started;
static _Thread_local bool is_spared;

UNWATCHED static bool fails(void)
{
    if (!has_started || is_spared || ++counted != doomed)
        return false;
    errno = ENOMEM;
    return true;
}

REPLACE(malloc, (size_t size), (size))
REPLACE(calloc, (size_t count, size_t size), (count, size))
REPLACE(realloc, (void *block, size_t size), (block, size))
REPLACE(memalign, (size_t alignment, size_t size), (alignment, size))

/* A sanitizer would otherwise serve these itself. */
UNWATCHED void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}

UNWATCHED void *reallocarray(void *block, size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? NULL : realloc(block, bytes);
}

/* Only the sanitizers call this, as a thread starts, and they abort if it lacks memory. */
UNWATCHED int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    is_spared = true;
    int (*original)(pthread_t, pthread_attr_t *);
    *(void **)&original = dlsym(RTLD_NEXT, "pthread_getattr_np");
    int result = original(thread, attributes);
    is_spared = false;
    return result;
}

__attribute__((constructor)) static void start(void)
{
    const char *number = getenv("FAIL_ALLOCATION");
    doomed = number ? strtol(number, NULL, 10) : 0;
    has_started = true;
}

__attribute__((destructor)) static void report(void)
{
    has_started = false;
    if (!doomed)
        fprintf(stderr, "%ld allocations\n", (long)counted);
}
