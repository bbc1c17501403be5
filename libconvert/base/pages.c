#include "base/pages.h"

#include "base/common.h"

#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

static bool is_huge(size_t size)
{
#ifdef __SANITIZE_ADDRESS__
    (void)size;
    return false; /* the sanitizer only watches the heap */
#else
    return size >= HUGE_PAGE / 2 && size < SIZE_MAX / 2;
#endif
}

static size_t whole_pages(size_t size)
{
    return (size + HUGE_PAGE - 1) & ~(HUGE_PAGE - 1);
}

void *pages_allocate(size_t size)
{
    if (!is_huge(size))
        return calloc(1, size ? size : 1);
    size = whole_pages(size);
    char *block =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        return NULL;
    size_t lead = whole_pages((uintptr_t)block) - (uintptr_t)block;
    if (lead)
        munmap(block, lead);
    munmap(block + lead + size, HUGE_PAGE - lead);
    madvise(block + lead, size, MADV_HUGEPAGE);
    return block + lead;
}

void pages_free(void *block, size_t size)
{
    if (block && is_huge(size))
        munmap(block, whole_pages(size));
    else
        free(block);
}
