#include "common/heap.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define MEGABYTE (1 << 20)
#define RESERVED (48 * MEGABYTE)
/* With more processors than this, sharing one heap's lock costs more than huge pages save. */
#define MOST_PROCESSORS 4

#ifdef __GLIBC__
static bool has_limit(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}
#endif

void heap_configure(void)
{
#ifdef __GLIBC__
    bool is_limited = has_limit(RLIMIT_AS) || has_limit(RLIMIT_DATA);
    if (!is_limited && sysconf(_SC_NPROCESSORS_ONLN) > MOST_PROCESSORS)
        return;
    mallopt(M_ARENA_MAX, 1); /* each further one reserves 64 MiB of addresses */
    if (is_limited) {
        /* A hole in the heap still counts against the limit, but an unmapped block does not. */
        mallopt(M_MMAP_THRESHOLD, MEGABYTE / 4);
        return;
    }
    mallopt(M_MMAP_THRESHOLD, 8 * MEGABYTE);
    mallopt(M_TRIM_THRESHOLD, 2 * RESERVED);
    mallopt(M_TOP_PAD, RESERVED);
    char *start = sbrk(0);
    void *volatile first = malloc(MEGABYTE / 2); /* makes the heap grow */
    char *end = sbrk(0);
    free(first);
    mallopt(M_TOP_PAD, MEGABYTE);
    start += -(uintptr_t)start % ((size_t)2 * MEGABYTE);
    if (start < end)
        madvise(start, (size_t)(end - start), MADV_HUGEPAGE);
#endif
}
