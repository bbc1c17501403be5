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
/* All threads have to share that heap's lock. */
#define MOST_PROCESSORS 4

void heap_configure(void)
{
#ifdef __GLIBC__
    struct rlimit space;
    bool is_limited = getrlimit(RLIMIT_AS, &space) != 0 || space.rlim_cur != RLIM_INFINITY;
    if (!is_limited && sysconf(_SC_NPROCESSORS_ONLN) > MOST_PROCESSORS)
        return;
    mallopt(M_ARENA_MAX, 1); /* each further one reserves 64 MiB of addresses */
    if (is_limited)
        return;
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
