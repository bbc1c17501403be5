#include "io/file.h"
#include "symbols/jit/table.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libconvert/perf_map.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

struct pconv_perf_map {
    /* A spin lock that holds its owner's pid, or 0. A mutex would stay locked in a forked child. */
    _Atomic pid_t lock;
    pid_t opened_by;
    int fd;
    char *folder;
    struct text path;
};

static void lock(pconv_perf_map *map)
{
    pid_t self = getpid();
    while (atomic_exchange(&map->lock, self) == self)
        sched_yield();
}

static void unlock(pconv_perf_map *map)
{
    map->lock = 0;
}

pconv_error *pconv_perf_map_new(const char *folder, pconv_perf_map **map)
{
    pconv_perf_map *made = calloc(1, sizeof *made);
    TRY_ALLOC(made);
    made->fd = -1;
    if (!(made->folder = strdup(folder ? folder : "/tmp"))) {
        free(made);
        return error_no_memory();
    }
    *map = made;
    return NULL;
}

void pconv_perf_map_free(pconv_perf_map *map)
{
    if (!map)
        return;
    file_close(&map->fd);
    free(map->folder);
    free(map->path.data);
    free(map);
}

static pconv_error *open_own_file(pconv_perf_map *map)
{
    if (map->fd >= 0 && map->opened_by == getpid())
        return NULL;
    file_close(&map->fd);
    map->path.size = 0;
    text_format(&map->path, "%s/perf-%d.map", map->folder, getpid());
    TRY(text_error(&map->path));
    int fd =
        open(map->path.data,
             O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_from_errno("%s: cannot open for writing", map->path.data);
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid() ||
        status.st_nlink != 1) {
        close(fd);
        return error_new(PCONV_ERROR_SYSTEM, "%s: not a regular file of this user's own",
                         map->path.data);
    }
    map->fd = fd;
    map->opened_by = getpid();
    return NULL;
}

/* On a full disk, what was written of the lines is taken back. */
static pconv_error *append_locked(pconv_perf_map *map, const char *lines, size_t size)
{
    TRY(open_own_file(map));
    off_t end = lseek(map->fd, 0, SEEK_END);
    pconv_error *error = file_write(map->fd, map->path.data, lines, size);
    if (error && end >= 0 && ftruncate(map->fd, end) != 0)
        file_close(&map->fd);
    return error;
}

static pconv_error *append(pconv_perf_map *map, const char *lines, size_t size)
{
    lock(map);
    pconv_error *error = append_locked(map, lines, size);
    unlock(map);
    return error;
}

pconv_error *pconv_perf_map_open(pconv_perf_map *map)
{
    return append(map, "", 0);
}

void pconv_perf_map_close(pconv_perf_map *map)
{
    lock(map);
    file_close(&map->fd);
    unlock(map);
}

void perf_map_add_line(struct text *text, uint64_t start, uint64_t size, const char *name)
{
    text_format(text, "%" PRIx64 " %" PRIx64 " ", start, size);
    for (; *name; name++)
        text_add_char(text, *name == '\n' || *name == '\r' ? ' ' : *name);
    text_add_char(text, '\n');
}

pconv_error *pconv_perf_map_write(pconv_perf_map *map, const void *code, size_t size,
                                  const char *name)
{
    if (!name || !*name)
        return error_new(PCONV_ERROR_USAGE, "an entry of a perf map needs a name");
    AUTO_FREE struct text line = {0};
    perf_map_add_line(&line, (uintptr_t)code, size, name);
    TRY(text_error(&line));
    return append(map, line.data, line.size);
}

pconv_error *pconv_perf_map_copy(pconv_perf_map *map, const char *parent_path)
{
    AUTO_FREE struct text lines = {0};
    TRY(file_load(parent_path, &lines));
    while (lines.size && lines.data[lines.size - 1] != '\n')
        lines.size--;
    return append(map, lines.data, lines.size);
}
