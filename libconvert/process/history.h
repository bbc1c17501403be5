/*
 * Threads and address spaces over the time of a recording.
 *
 * Report changes in any order; those with equal times keep the order of their reports. After
 * history_seal, any number of threads may ask how things stood at any time.
 */
#pragma once

#include "process/file_table.h"
#include "process/id_timeline.h"

/* An address space: the kernel's, or a process's from one fork or exec until its next exec. */
struct space {
    struct range_history regions; /* without inherited ones; values index history.regions */
    int32_t pid;
    uint64_t began;
    uint32_t parent; /* the space that a fork copied, as it was at inherited_at; or NO_ID */
    uint64_t inherited_at;
    uint32_t ancestors; /* how many parents a look-up may have to search */
    uint32_t successor; /* the space that an exec replaced this one by, or NO_ID */
    uint32_t replaced;  /* the space that this one replaced in an exec, or NO_ID */
    uint64_t loaded_at; /* when that exec had mapped the new program; 0 if unknown */
};

#define KERNEL_SPACE 0
/* Stands for every process that has no mappings of its own. */
#define ANY_PID (-2)

struct change;

/* A zeroed history is empty. */
struct history {
    struct file_table files;
    VEC(struct region) regions;
    VEC(struct change) changes; /* until sealed */
    VEC(struct space) spaces;
    struct id_timeline space_of_pid, comm_of_tid;
};

struct task_ids {
    int32_t pid, tid;
};

MUST_CHECK pconv_error *history_map(struct history *history, const struct map_record *record);

/* Adds a process of which only the pid is known. If it maps nothing, it uses ANY_PID's mappings. */
MUST_CHECK pconv_error *history_add_process(struct history *history, int32_t pid);
/* Records that kernel code is gone, such as an unloaded BPF program. */
MUST_CHECK pconv_error *history_unmap_kernel(struct history *history, uint64_t time, uint64_t start,
                                             uint64_t size);

/* A synthesized fork only says that a task existed when the recording began. */
MUST_CHECK pconv_error *history_fork(struct history *history, uint64_t time, struct task_ids child,
                                     struct task_ids parent, bool synthesized);

/* `comm` is any number by which the caller knows the name. */
MUST_CHECK pconv_error *history_rename(struct history *history, uint64_t time, struct task_ids task,
                                       uint32_t comm, bool by_exec);

MUST_CHECK pconv_error *history_seal(struct history *history);

void history_deinit(struct history *history);

static inline struct mapped_file *history_file(const struct history *history, uint32_t file)
{
    return &history->files.files.items[file];
}

/* The region at the address in a space, or NO_ID. The space may be NO_ID. */
uint32_t history_find_region(const struct history *history, uint32_t space, uint64_t address,
                             uint64_t time, struct validity *validity);

/* Whether no other mapping ever overlaps the region, which the space has mapped or inherited. */
bool history_never_hides(const struct history *history, uint32_t space, uint32_t region);

/*
 * The space for the user frames of a sample in the kernel. `address` is the first of them. During
 * execve they still belong to the old space, although the new one has already been reported.
 */
uint32_t history_calling_space(const struct history *history, uint32_t space, uint64_t address,
                               uint64_t time);

/*
 * The region that is at the address in the end, in this space or in one that follows it by exec.
 * Records without times are grouped by CPU, so a sample may come before its mapping.
 */
uint32_t history_find_later_region(const struct history *history, uint32_t space, uint64_t address);
