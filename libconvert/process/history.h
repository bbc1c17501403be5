/*
 * Threads and address spaces over the time of a recording.
 *
 * Report changes in any order; those with equal times keep the order of their reports. After
 * history_seal, any number of threads may ask how things stood at any time.
 */
#pragma once

#include "process/file_table.h"
#include "process/id_timeline.h"

/* The addresses of the kernel, or of a process from a fork or an exec on. */
struct space {
    struct range_history regions; /* its own; their values index history.regions */
    int32_t pid;
    uint64_t began;
    uint32_t parent; /* what a fork inherited, as it stood at inherited_at; or NO_ID */
    uint64_t inherited_at;
    uint32_t ancestors; /* that a look-up may go through */
    uint32_t successor; /* the one that its own exec made, or NO_ID */
    uint32_t replaced;  /* the space that an exec discarded, or NO_ID */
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

/* A process that the input knows by its pid alone. Without mappings of its own, it has ANY_PID's.
 */
MUST_CHECK pconv_error *history_add_process(struct history *history, int32_t pid);
/* Kernel code that is gone, such as an unloaded BPF program. */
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

/* The region at the address in a space, or NO_ID. The space may be NO_ID. */
uint32_t history_find_region(const struct history *history, uint32_t space, uint64_t address,
                             uint64_t time, struct validity *validity);

/*
 * The space that holds the user frames below kernel frames, of which `address` is the first.
 * Inside execve that is still the old one, though the new one has been reported.
 */
uint32_t history_calling_space(const struct history *history, uint32_t space, uint64_t address,
                               uint64_t time);

/*
 * The region that the space, or the one after it, has at the address in the end. Records that
 * have no times come a processor at a time, so a sample may well precede its mapping.
 */
uint32_t history_find_later_region(const struct history *history, uint32_t space, uint64_t address);
