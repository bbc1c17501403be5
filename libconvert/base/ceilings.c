#include "base/ceilings.h"

#include "base/file.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#define SURELY_FITS (UINT64_C(16) << 20)
#define FREE_EXPANSION (UINT64_C(1) << 30)

/* Inside a container, the top of the tree is the container's own group. */
static uint64_t memory_of_container(void)
{
    char text[32] = "";
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular("/sys/fs/cgroup/memory.max", &status);
    uint64_t bytes = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strtoull(text, NULL, 10) : 0;
    return bytes ? bytes : UINT64_MAX;
}

static uint64_t usable_memory(void)
{
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t contained = memory_of_container();
    struct rlimit space = {RLIM_INFINITY}, data = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return MIN(MIN(installed, contained), MIN(space.rlim_cur, data.rlim_cur));
}

pconv_error *ceiling_on_memory(const char *file, const char *what, uint64_t size)
{
    uint64_t limit = size <= SURELY_FITS ? SURELY_FITS : usable_memory() / 2;
    if (size <= limit)
        return NULL;
    return error_new(PCONV_ERROR_INPUT,
                     "%s: %s needs %" PRIu64 " MiB, which is more than the limit of %" PRIu64
                     " MiB, half the memory that this process may have",
                     file, what, size >> 20, limit >> 20);
}

pconv_error *ceiling_on_expansion(const char *file, uint64_t packed, uint64_t unpacked,
                                  unsigned ratio, const char *advice)
{
    if (unpacked <= FREE_EXPANSION || (unpacked - FREE_EXPANSION) / ratio <= packed)
        return NULL;
    return error_new(PCONV_ERROR_INPUT,
                     "%s: it unpacks to more than the limit of 1 GiB and %u times its size; %s",
                     file, ratio, advice);
}
