/*
 * The times for which threads were switched out. Their length comes from the switches, and their
 * stack only from a sample of that very switch: a thread's last CPU sample is of other code.
 */
#pragma once

#include "base/table.h"
#include "process/history.h"

enum mark_kind {
    MARK_SAMPLED, /* a sample of the switch that follows */
    MARK_BLOCKED,
    MARK_PREEMPTED,
    MARK_WOKEN,
    MARK_RESUMED,
    MARK_EXITED,
};

struct mark {
    uint64_t time;
    struct task_ids task;
    int32_t cpu;
    int32_t waker;
    uint8_t kind;     /* enum mark_kind */
    bool is_inferred; /* from a tracepoint, which counts only where there are no switch records */
};

struct wait {
    uint64_t sampled_at; /* or, with no sample, when it began */
    struct task_ids task;

    uint64_t start, end;
    int32_t cpu;
    int32_t waker; /* a tid, or -1 */
    const char *waker_name;
    bool was_preempted, has_sample;
};

/* A zeroed struct is empty. */
struct waits {
    VEC(struct mark) marks;
    bool has_switch_records;
    TABLE(struct wait, task) sampled;
    VEC(struct wait) unsampled;
    uint64_t unended; /* switches out after which the switch in is missing */
};

/* Pairs the marks. A thread that still waits at the end has waited until `last_time`. */
MUST_CHECK pconv_error *waits_pair(struct waits *waits, uint64_t last_time);
void waits_deinit(struct waits *waits);

/* NULL if no wait began with this sample. */
static inline const struct wait *waits_find(const struct waits *waits, struct task_ids task,
                                            uint64_t time)
{
    struct wait key = {time, task};
    uint32_t at = table_find(&waits->sampled, &key);
    return at == NO_ID ? NULL : &waits->sampled.items[at];
}
