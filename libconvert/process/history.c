/*
 * Reports are only queued. history_seal sorts them by time and replays them. Each fork or exec
 * begins a new space, and each mapping is added to the current space of its process. A fork copies
 * nothing: the child's space points to the parent's, and a look-up that misses in the child
 * continues in the parent at the time of the fork.
 */
#include "process/history.h"

#include "base/sort.h"
#include "process/moved_code.h"

/* Bounds the cost of a look-up. Real chains of forks are short, because an exec ends a chain. */
#define MOST_ANCESTORS 1000

enum change_kind {
    CHANGE_MAP,
    CHANGE_MAP_KERNEL,
    CHANGE_FORK,
    CHANGE_EXISTED,
    CHANGE_RENAME,
    CHANGE_EXEC,
    CHANGE_APPEARED,
};

struct change {
    uint64_t time;
    struct task_ids task, parent;
    enum change_kind kind;
    uint32_t value; /* a region or a comm */
};

static pconv_error *add_region(struct history *history, uint64_t time, int32_t pid,
                               enum change_kind kind, struct region region)
{
    struct change change = {
        .time = time, .task.pid = pid, .kind = kind, .value = (uint32_t)history->regions.count};
    TRY(vec_push(&history->regions, region));
    return vec_push(&history->changes, change);
}

pconv_error *history_map(struct history *history, const struct map_record *record)
{
    struct region region;
    TRY(file_table_add(&history->files, record, &region));
    return add_region(history, record->time, record->pid,
                      record->in_kernel ? CHANGE_MAP_KERNEL : CHANGE_MAP, region);
}

pconv_error *history_add_process(struct history *history, int32_t pid)
{
    return vec_push(&history->changes, (struct change){.task.pid = pid, .kind = CHANGE_APPEARED});
}

pconv_error *history_unmap_kernel(struct history *history, uint64_t time, uint64_t start,
                                  uint64_t size)
{
    struct region hole = {start, saturating_add(start, size), 0, NO_ID};
    return add_region(history, time, -1, CHANGE_MAP_KERNEL, hole);
}

pconv_error *history_fork(struct history *history, uint64_t time, struct task_ids child,
                          struct task_ids parent, bool synthesized)
{
    enum change_kind kind = synthesized ? CHANGE_EXISTED : CHANGE_FORK;
    return vec_push(&history->changes, (struct change){time, child, parent, kind, 0});
}

pconv_error *history_rename(struct history *history, uint64_t time, struct task_ids task,
                            uint32_t comm, bool by_exec)
{
    enum change_kind kind = by_exec ? CHANGE_EXEC : CHANGE_RENAME;
    return vec_push(&history->changes, (struct change){time, task, task, kind, comm});
}

static struct space empty_space(int32_t pid, uint64_t time)
{
    return (struct space){
        .pid = pid, .began = time, .parent = NO_ID, .successor = NO_ID, .replaced = NO_ID};
}

static pconv_error *begin_space(struct history *history, struct space space)
{
    TRY(id_timeline_set(&history->space_of_pid, space.pid, space.began,
                        (uint32_t)history->spaces.count));
    return vec_push(&history->spaces, space);
}

static bool maps_kind(const struct history *history, const struct region *region,
                      enum code_kind kind)
{
    return region->file != NO_ID && history_file(history, region->file)->kind == kind;
}

static pconv_error *replay_map(struct history *history, const struct change *change)
{
    uint32_t id = change->kind == CHANGE_MAP_KERNEL
                      ? KERNEL_SPACE
                      : id_timeline_latest(&history->space_of_pid, change->task.pid);
    if (id == NO_ID) {
        id = (uint32_t)history->spaces.count;
        TRY(begin_space(history, empty_space(change->task.pid, change->time)));
    }
    struct space *space = &history->spaces.items[id];
    struct region *region = &history->regions.items[change->value];
    region->space = id;
    /* The vDSO is the last thing that execve maps. */
    if (!space->loaded_at && maps_kind(history, region, CODE_VDSO))
        space->loaded_at = change->time;
    return range_history_add(&space->regions, (struct timed_range){region->start, region->end,
                                                                   change->time, change->value});
}

static pconv_error *replay_fork(struct history *history, const struct change *change)
{
    struct id_timeline *comms = &history->comm_of_tid;
    if (change->kind == CHANGE_FORK || id_timeline_latest(comms, change->task.tid) == NO_ID)
        TRY(id_timeline_set(comms, change->task.tid, change->time,
                            id_timeline_latest(comms, change->parent.tid)));
    if (change->kind == CHANGE_EXISTED || change->task.pid == change->parent.pid ||
        change->task.pid != change->task.tid)
        return NULL;

    struct space space = empty_space(change->task.pid, change->time);
    space.parent = id_timeline_latest(&history->space_of_pid, change->parent.pid);
    space.inherited_at = change->time;
    /* Skipping parents that mapped nothing keeps long lines of forks quick to search. */
    const struct space *parent =
        space.parent == NO_ID ? NULL : &history->spaces.items[space.parent];
    if (parent && !parent->regions.ranges.count) {
        space.parent = parent->parent;
        space.inherited_at = parent->inherited_at;
    }
    space.ancestors = parent ? parent->ancestors + (parent->regions.ranges.count > 0) : 0;
    if (space.ancestors > MOST_ANCESTORS)
        return error_new(PCONV_ERROR_INPUT,
                         "process %d inherits mappings from more forks than the limit of %d",
                         space.pid, MOST_ANCESTORS);
    return begin_space(history, space);
}

static pconv_error *replay(struct history *history, const struct change *change)
{
    if (change->kind == CHANGE_MAP || change->kind == CHANGE_MAP_KERNEL)
        return replay_map(history, change);
    if (change->kind == CHANGE_FORK || change->kind == CHANGE_EXISTED)
        return replay_fork(history, change);
    if (change->kind == CHANGE_APPEARED) {
        struct space space = empty_space(change->task.pid, change->time);
        space.parent = id_timeline_latest(&history->space_of_pid, ANY_PID);
        space.inherited_at = UINT64_MAX;
        return id_timeline_latest(&history->space_of_pid, space.pid) == NO_ID
                   ? begin_space(history, space)
                   : NULL;
    }
    if (change->kind == CHANGE_EXEC) {
        struct space space = empty_space(change->task.pid, change->time);
        space.replaced = id_timeline_latest(&history->space_of_pid, change->task.pid);
        if (space.replaced != NO_ID)
            history->spaces.items[space.replaced].successor = (uint32_t)history->spaces.count;
        TRY(begin_space(history, space));
    }
    return id_timeline_set(&history->comm_of_tid, change->task.tid, change->time, change->value);
}

/* If the kernel has no mapping, it gets one of all addresses, which any other mapping overrides. */
static pconv_error *assume_kernel(struct history *history)
{
    struct map_record record = {.pid = -1, .in_kernel = true, .path = KERNEL_PATH};
    TRY(history_map(history, &record));
    return replay_map(history, &history->changes.items[--history->changes.count]);
}

pconv_error *history_seal(struct history *history)
{
    TRY(vec_push(&history->spaces, empty_space(-1, 0)));
    bool maps_kernel = false;
    VEC_EACH (change, &history->changes)
        if (change->kind == CHANGE_MAP_KERNEL)
            maps_kernel |= maps_kind(history, &history->regions.items[change->value], CODE_KERNEL);
    if (!maps_kernel)
        TRY(assume_kernel(history));
    TRY(file_table_seal(&history->files));
    TRY(vec_sort_by_key(&history->changes));
    VEC_EACH (change, &history->changes)
        TRY(replay(history, change));
    free(history->changes.items);
    memset(&history->changes, 0, sizeof history->changes);
    moved_code_restore(history);
    VEC_EACH (space, &history->spaces)
        TRY(range_history_seal(&space->regions));
    TRY(id_timeline_seal(&history->space_of_pid));
    return id_timeline_seal(&history->comm_of_tid);
}

void history_deinit(struct history *history)
{
    file_table_deinit(&history->files);
    free(history->regions.items);
    free(history->changes.items);
    VEC_EACH (space, &history->spaces)
        range_history_deinit(&space->regions);
    free(history->spaces.items);
    id_timeline_deinit(&history->space_of_pid);
    id_timeline_deinit(&history->comm_of_tid);
}

uint32_t history_find_region(const struct history *history, uint32_t space, uint64_t address,
                             uint64_t time, struct validity *validity)
{
    struct validity inherited = ALWAYS; /* what a fork copied never changes */
    while (space != NO_ID) {
        const struct space *searched = &history->spaces.items[space];
        const struct timed_range *range =
            range_history_find(&searched->regions, address, time, validity);
        if (range)
            return history->regions.items[range->value].file == NO_ID ? NO_ID : range->value;
        space = searched->parent;
        time = searched->inherited_at;
        validity = &inherited;
    }
    return NO_ID;
}

bool history_never_hides(const struct history *history, uint32_t space, uint32_t region)
{
    uint32_t owner = history->regions.items[region].space;
    while (space != owner && !history->spaces.items[space].regions.ranges.count)
        space = history->spaces.items[space].parent;
    return space == owner && !history->spaces.items[owner].regions.has_overlaps;
}

uint32_t history_calling_space(const struct history *history, uint32_t space, uint64_t address,
                               uint64_t time)
{
    const struct space *current = space == NO_ID ? NULL : &history->spaces.items[space];
    if (!current || current->replaced == NO_ID)
        return space;
    struct validity ignored = ALWAYS;
    bool still_loading = time < current->loaded_at ||
                         history_find_region(history, space, address, time, &ignored) == NO_ID;
    if (still_loading &&
        history_find_region(history, current->replaced, address, time, &ignored) != NO_ID)
        return current->replaced;
    return space;
}

uint32_t history_find_later_region(const struct history *history, uint32_t space, uint64_t address)
{
    const int most_execs = 8;
    uint32_t region = NO_ID;
    struct validity ignored = ALWAYS;
    for (int execs = 0; space != NO_ID && region == NO_ID && execs < most_execs; execs++) {
        region = history_find_region(history, space, address, UINT64_MAX, &ignored);
        space = history->spaces.items[space].successor;
    }
    return region;
}
