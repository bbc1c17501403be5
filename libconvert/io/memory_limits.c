#include "io/memory_limits.h"

#include "io/file.h"

#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* Takes nothing from the heap, which may be full. A file that is missing reads as empty. */
static void read_small_file(const char *path, char *text, size_t room)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    ssize_t size = fd < 0 ? 0 : read(fd, text, room - 1);
    text[MAX(size, 0)] = '\0';
}

/* Returns the lowest limit of the process's control group and of all groups above it. */
static uint64_t least_along(const char *tree, const char *group, const char *file)
{
    uint64_t least = UINT64_MAX;
    for (const char *end = group + strlen(group); end;
         end = memrchr(group, '/', (size_t)(end - group))) {
        char path[PATH_MAX], text[32];
        snprintf(path, sizeof path, "%s%.*s/%s", tree, (int)(end - group), group, file);
        read_small_file(path, text, sizeof text);
        uint64_t bytes = strtoull(text, NULL, 10);
        least = bytes ? MIN(least, bytes) : least;
    }
    return least;
}

static uint64_t limit_of_control_groups(void)
{
    static const struct {
        const char *mark, *tree, *file;
    } kinds[] = {
        {"0::", "/sys/fs/cgroup", "memory.max"},
        {"0::", "/sys/fs/cgroup", "memory.high"},
        {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes"},
    };
    char groups[2 * PATH_MAX], *rest;
    read_small_file("/proc/self/cgroup", groups, sizeof groups);
    uint64_t least = UINT64_MAX;
    for (char *line = strtok_r(groups, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            const char *mark = strstr(line, kinds[i].mark);
            uint64_t bytes =
                mark ? least_along(kinds[i].tree, mark + strlen(kinds[i].mark), kinds[i].file)
                     : UINT64_MAX;
            least = MIN(least, bytes);
        }
    return least;
}

struct memory_limits memory_limits_read(void)
{
    uint64_t installed = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t allowed = limit_of_control_groups();
    struct rlimit space = {RLIM_INFINITY}, data = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    return (struct memory_limits){MIN(installed, allowed), space.rlim_cur, data.rlim_cur};
}

bool memory_is_short(struct memory_limits limits)
{
    enum {
        ADDRESSES,
        RESIDENT,
        OF_FILES,
        CODE,
        UNUSED,
        DATA,
        FIELDS
    };
    char text[160], *at = text;
    read_small_file("/proc/self/statm", text, sizeof text);
    uint64_t used[FIELDS];
    for (size_t i = 0; i < FIELDS; i++)
        used[i] = strtoull(at, &at, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
    /* Pages that cache files do not count, because the kernel can drop them. */
    return used[RESIDENT] - used[OF_FILES] > limits.resident / 4 * 3 ||
           used[ADDRESSES] > limits.addresses / 4 * 3 || used[DATA] > limits.data / 4 * 3;
}

void memory_return_unused(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}
