#include "record/watched.h"

#include "events/system.h"
#include "io/file.h"
#include "symbols/jit/discover.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define NANOSECONDS_BETWEEN_LOOKS 250000000

/* Opens a path in the process's root, unless we have the same file at that path. Else gives -1. */
static int open_if_foreign(int pid, const char *path, int flags)
{
    AUTO_FREE struct text inside = {0};
    text_format(&inside, "/proc/%d/root%s", pid, path);
    struct stat theirs, ours;
    if (stat(text_string(&inside), &theirs) != 0 ||
        (stat(path, &ours) == 0 && file_is_same(&theirs, &ours)))
        return -1;
    return open(inside.data, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static pconv_error *look_at(struct watched_process *process)
{
    if (process->is_looked_at)
        return NULL;
    int pid = process->pid;
    process->owner = (uid_t)system_status_number(pid, "Uid", geteuid());
    process->temporary_folder = open_if_foreign(pid, "/tmp", O_PATH | O_DIRECTORY);
    TRY_ALLOC(asprintf(&process->map_path, "/tmp/perf-%ld.map",
                       system_status_number(pid, "NSpid", pid)) >= 0);
    process->is_looked_at = true;
    return NULL;
}

static pconv_error *watch(struct watched *watched, int pid, struct watched_process **process)
{
    struct watched_process fresh = {pid, .temporary_folder = -1, .map = -1, .dump = -1};
    uint32_t at;
    TRY(table_intern(&watched->processes, &fresh, &at));
    *process = &watched->processes.items[at];
    return NULL;
}

static pconv_error *note_jitdump(struct watched_process *process, const char *path)
{
    file_close(&process->dump);
    free(process->dump_path);
    TRY_ALLOC(process->dump_path = strdup(path));
    process->dump = open_if_foreign(process->pid, path, O_RDONLY);
    return NULL;
}

pconv_error *watched_note_mapping(struct watched *watched, const struct map_record *map, bool is_go)
{
    struct watched_process *process = watched_find(watched, map->pid);
    if (process && map->start - process->go_start < process->go_size)
        process->go_size = 0;
    const struct runtime *runtime = runtime_of_file(map->path);
    bool is_dump = jit_pid_in_name(map->path, true) >= 0;
    bool may_name_code = runtime || is_dump || path_is_anonymous(map->path);
    if (!is_go && !may_name_code)
        return NULL;
    TRY(watch(watched, map->pid, &process));
    if (is_go) {
        process->go_start = map->start;
        process->go_size = map->size;
    }
    if (runtime && (!process->runtime || runtime < process->runtime))
        process->runtime = runtime;
    TRY(may_name_code ? look_at(process) : NULL);
    return is_dump ? note_jitdump(process, map->path) : NULL;
}

/* The workers that PHP or Ruby forks write files of their own. */
pconv_error *watched_note_fork(struct watched *watched, int child, int parent)
{
    struct watched_process *process = watched_find(watched, parent);
    const struct runtime *runtime = process ? process->runtime : NULL;
    if (!runtime || runtime->never_forks)
        return NULL;
    TRY(watch(watched, child, &process));
    process->runtime = process->runtime ? process->runtime : runtime;
    return look_at(process);
}

/* Others can write to /tmp, and what they put there must not be copied with our rights. */
static bool is_its_own(const struct watched_process *process, int fd, struct stat *status)
{
    return fd >= 0 && fstat(fd, status) == 0 && S_ISREG(status->st_mode) &&
           status->st_uid == process->owner;
}

static int open_plainly(int folder, const char *path)
{
    return openat(folder, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static int open_map(const struct watched_process *process)
{
    return process->temporary_folder < 0
               ? open_plainly(AT_FDCWD, process->map_path)
               : open_plainly(process->temporary_folder, file_name_of(process->map_path));
}

void watched_look_again(struct watched *watched)
{
    int64_t now = clock_now(CLOCK_MONOTONIC);
    if (now < watched->next_look)
        return;
    watched->next_look = now + NANOSECONDS_BETWEEN_LOOKS;
    VEC_EACH (process, &watched->processes)
        if (process->temporary_folder >= 0 && process->map < 0)
            process->map = open_map(process);
}

/* Takes over the descriptor, which may be -1. */
static pconv_error *enclose(const struct watched_process *process, enum enclosure_role role, int fd,
                            struct enclosures *enclosures)
{
    AUTO_CLOSE int opened = fd;
    struct enclosure enclosure = {
        role, process->pid, role == ENCLOSED_JITDUMP ? process->dump_path : process->map_path};
    if (!is_its_own(process, opened, &enclosure.status))
        return NULL;
    TRY(enclosures_add(enclosures, enclosure, &opened));
    /* At once, or thousands of processes would need a descriptor each. */
    return enclosures_copy(enclosures, UINT64_MAX);
}

static int hand_over(int *fd)
{
    int handed = *fd;
    *fd = -1;
    return handed;
}

pconv_error *watched_enclose(struct watched *watched, struct enclosures *enclosures)
{
    VEC_EACH (process, &watched->processes) {
        if (!process->is_looked_at)
            continue;
        int map = open_map(process);
        TRY(enclose(process, ENCLOSED_PERF_MAP, map >= 0 ? map : hand_over(&process->map),
                    enclosures));
        if (process->dump_path)
            TRY(enclose(process, ENCLOSED_JITDUMP,
                        process->dump >= 0 ? fcntl(process->dump, F_DUPFD_CLOEXEC, 0)
                                           : open_plainly(AT_FDCWD, process->dump_path),
                        enclosures));
    }
    return NULL;
}

void watched_describe(const struct watched_process *process, pconv_recorded_runtime *description)
{
    AUTO_CLOSE int map = open_map(process);
    struct stat status;
    bool has_map = is_its_own(process, map, &status);
    *description = (pconv_recorded_runtime){
        .pid = process->pid,
        .name = process->runtime->name,
        .advice = process->runtime->advice,
        .names_its_code = has_map || process->dump_path,
        .perf_map = has_map && process->temporary_folder < 0 ? process->map_path : NULL,
        .jitdump = process->dump < 0 ? process->dump_path : NULL,
    };
}

void watched_deinit(struct watched *watched)
{
    VEC_EACH (process, &watched->processes) {
        free(process->map_path);
        free(process->dump_path);
        file_close(&process->temporary_folder);
        file_close(&process->map);
        file_close(&process->dump);
    }
    table_deinit(&watched->processes);
}
