#include "record/held_files.h"

#include "io/file.h"
#include "symbols/elf/candidates.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <unistd.h>

#define MOST_RANGES 256
#define MOST_ROOTS 64

/* A time in the future is from another machine's clock, and shows nothing. */
static bool is_since_mapping(const struct map_record *map, struct timespec time)
{
    int64_t mapping_age = clock_now(CLOCK_MONOTONIC) - (int64_t)map->time;
    int64_t now = clock_now(CLOCK_REALTIME), then = nanoseconds_of(time);
    return map->time && then > now - mapping_age && then <= now;
}

/*
 * A record may be read late. By then the file may have been overwritten, or a new one may have got
 * its inode number.
 */
static bool is_successor(const struct map_record *map, int fd, const struct stat *status)
{
    uint32_t generation;
    struct timespec created;
    bool is_new = map->generation && file_get_generation(fd, &generation)
                      ? generation != (uint32_t)map->generation
                      : file_get_creation_time(fd, &created) && is_since_mapping(map, created);
    return is_new || is_since_mapping(map, file_time_written(status, map->path));
}

static bool is_what_was_mapped(const struct map_record *map, const struct elf_file *file)
{
    if (map->build_id.size)
        return build_id_equal(&file->build_id, &map->build_id);
    return file->status.st_ino == map->inode && !is_successor(map, file->fd, &file->status);
}

static pconv_error *open_first(struct candidates *candidates, const struct map_record *map,
                               struct elf_file **file)
{
    TRY_ALLOC(!candidates->failed);
    for (size_t i = 0; !*file && i < candidates->list.count; i++) {
        /* A damaged file costs only its own names. */
        pconv_error_free(elf_file_open(candidates->list.items[i].path, file));
        if (*file && !is_what_was_mapped(map, *file))
            elf_file_close(file);
    }
    return NULL;
}

pconv_error *open_mapped_file(const struct map_record *map, struct elf_file **file)
{
    SCOPED(candidates_deinit) struct candidates candidates = {0};
    propose(&candidates, PLACE_RUNNING, "/proc/%d/root%s", map->pid, map->path);
    propose(&candidates, PLACE_RUNNING, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->pid,
            map->start, map->start + map->size);
    propose(&candidates, PLACE_RUNNING, "/proc/%d/exe", map->pid);
    propose(&candidates, PLACE_RECORDED, "%s", map->path);
    return open_first(&candidates, map, file);
}

/* Sets *root to that of the process, if that is not ours. It stays open for its relatives. */
static pconv_error *hold_root(struct held_files *held, int pid, int *root)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/root", pid);
    struct stat theirs, other;
    if (stat(path, &theirs) != 0 || (stat("/", &other) == 0 && file_is_same(&theirs, &other)))
        return NULL;
    VEC_EACH (known, &held->roots)
        if (fstat(*known, &other) == 0 && file_is_same(&theirs, &other))
            *root = *known;
    if (*root >= 0 || held->roots.count == MOST_ROOTS)
        return NULL;
    TRY(vec_reserve(&held->roots, 1));
    *root = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return *root < 0 ? NULL : vec_push(&held->roots, *root);
}

/* The process may have ended before its record was read. */
static pconv_error *open_in_known_roots(const struct held_files *held, const struct map_record *map,
                                        struct elf_file **file)
{
    SCOPED(candidates_deinit) struct candidates candidates = {0};
    VEC_EACH (root, &held->roots)
        propose(&candidates, PLACE_GUESSED, "/proc/self/fd/%d%s", *root, map->path);
    return open_first(&candidates, map, file);
}

static bool leads_to(int folder, const char *path, const struct stat *file)
{
    struct stat status;
    return fstatat(folder, path, &status, 0) == 0 && file_is_same(&status, file);
}

static pconv_error *hold_debug_file(const struct map_record *map, const struct elf_file *binary,
                                    int *fd)
{
    if (!binary->build_id.size || elf_file_debug_section(binary, "info"))
        return NULL;
    SCOPED(candidates_deinit) struct candidates candidates = {0};
    struct build_id_text id = build_id_text(&binary->build_id);
    propose(&candidates, PLACE_GUESSED,
            "/proc/%d/root" SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", map->pid, id.hex,
            id.hex + 2);
    GElf_Word checksum;
    const char *link = dwelf_elf_gnu_debuglink(binary->elf, &checksum);
    static const char *const layouts[][2] = {{"", ""}, {"", ".debug/"}, {SYSTEM_DEBUG_FOLDER, ""}};
    for (size_t i = 0; link && i < COUNT_OF(layouts); i++)
        propose(&candidates, PLACE_LINKED, "/proc/%d/root%s%.*s%s%s", map->pid, layouts[i][0],
                folder_length(map->path), map->path, layouts[i][1], link);
    SCOPED(elf_file_close) struct elf_file *debug = NULL;
    TRY(open_first(&candidates, &(struct map_record){.build_id = binary->build_id}, &debug));
    if (debug && !file_is_same(&debug->status, &binary->status))
        *fd = fcntl(debug->fd, F_DUPFD_CLOEXEC, 0);
    return NULL;
}

/* NFS renames an open file that is deleted, and then the program could not remove its folder. */
static bool may_hold(const struct held_files *held, const struct held_file *file, int fd)
{
    struct rlimit limit = {0};
    struct statfs system;
    getrlimit(RLIMIT_NOFILE, &limit);
    if (file->is_foreign)
        return held->held_count < limit.rlim_cur / 2;
    return held->held_count < limit.rlim_cur / 4 &&
           !(fstatfs(fd, &system) == 0 && system.f_type == NFS_SUPER_MAGIC);
}

static pconv_error *hold(struct held_files *held, const struct map_record *map,
                         struct held_file *file)
{
    int root = -1;
    SCOPED(elf_file_close) struct elf_file *binary = NULL;
    TRY(hold_root(held, map->pid, &root));
    TRY(open_mapped_file(map, &binary));
    TRY(binary ? NULL : open_in_known_roots(held, map, &binary));
    if (!binary)
        return NULL;
    file->found_id = binary->build_id;
    file->status = binary->status;
    file->is_go = elf_file_section(binary, ".go.buildinfo") != NULL;
    /* A file that cannot be read has no Python frames either. */
    pconv_error_free(python_build_read(binary, map->path, &file->python));
    file->is_foreign = !leads_to(AT_FDCWD, map->path, &file->status) ||
                       (root >= 0 && !leads_to(root, map->path + 1, &file->status));
    if (!may_hold(held, file, binary->fd))
        return NULL;
    held->held_count++;
    file->fd = fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);
    return file->is_foreign ? hold_debug_file(map, binary, &file->debug_fd) : NULL;
}

/* Each CPU has its own buffer, so a file's first mapping may be read after a later one. */
static void note_earlier_mapping(struct held_files *held, const struct map_record *map,
                                 struct held_file *file)
{
    file->first_mapped = map->time;
    if (map->build_id.size || !file->status.st_ino || !is_successor(map, file->fd, &file->status))
        return;
    held->held_count -= file->fd >= 0;
    file_close(&file->fd);
    file_close(&file->debug_fd);
    file->found_id = (struct build_id){0};
}

pconv_error *held_files_note(struct held_files *held, const struct map_record *map,
                             const struct held_file **noted)
{
    if (*map->path != '/' || path_is_anonymous(map->path) || (!map->inode && !map->build_id.size))
        return NULL;
    struct held_file fresh = {.inode = map->inode,
                              .generation = map->generation,
                              .first_mapped = map->time,
                              .found_id = map->build_id,
                              .fd = -1,
                              .debug_fd = -1};
    TRY(pool_intern(&held->strings, map->path, &fresh.path));
    TRY(pool_intern(&held->strings, build_id_text(&map->build_id).hex, &fresh.recorded_id));
    uint32_t at;
    TRY(table_intern(&held->files, &fresh, &at));
    struct held_file *file = &held->files.items[at];
    *noted = file;
    if (map->time < file->first_mapped)
        note_earlier_mapping(held, map, file);
    /* A short process may be gone before it is looked at, so the next one gets a try. */
    if (!file->status.st_ino && !file->has_more_ranges) {
        /* The copy will name every mapping of the file, so it has to fit the first. */
        struct map_record since_first = *map;
        since_first.time = file->first_mapped;
        TRY(hold(held, &since_first, file));
    }
    file->has_more_ranges |= file->ranges.count == MOST_RANGES;
    return file->has_more_ranges
               ? NULL
               : vec_push(&file->ranges, (struct held_range){map->start, map->size});
}

static bool was_sampled(const struct held_file *file, const struct code_pages *pages)
{
    VEC_EACH (range, &file->ranges)
        if (code_pages_were_sampled(pages, range->start, range->size))
            return true;
    return file->has_more_ranges;
}

pconv_error *held_files_enclose(struct held_files *held, const struct code_pages *pages,
                                bool is_end, struct enclosures *enclosures)
{
    VEC_EACH (file, &held->files) {
        const char *path = pool_text(&held->strings, file->path);
        if (file->fd < 0 || !(file->is_foreign || is_end) || !was_sampled(file, pages) ||
            (!file->is_foreign && leads_to(AT_FDCWD, path, &file->status)))
            continue;
        struct enclosure enclosure = {ENCLOSED_BINARY, .generation = (uint32_t)file->generation,
                                      .path = path, .id = file->found_id, .status = file->status};
        TRY(enclosures_add(enclosures, enclosure, &file->fd));
        enclosure.role = ENCLOSED_DEBUG_FILE;
        if (file->debug_fd >= 0 && fstat(file->debug_fd, &enclosure.status) == 0)
            TRY(enclosures_add(enclosures, enclosure, &file->debug_fd));
    }
    return NULL;
}

void held_files_deinit(struct held_files *held)
{
    VEC_EACH (file, &held->files) {
        file_close(&file->fd);
        file_close(&file->debug_fd);
        free(file->ranges.items);
        free(file->python);
    }
    VEC_EACH (root, &held->roots)
        file_close(root);
    free(held->roots.items);
    table_deinit(&held->files);
    pool_deinit(&held->strings);
}
