/* A recording's events, and which of them a record belongs to. */
#pragma once

#include "base/cursor.h"
#include "base/table.h"
#include "events/abi.h"
#include "events/catalogue.h"

struct attr {
    struct event_kind kind;
    uint64_t period; /* or the frequency */
    uint64_t sample_type, read_format, branch_type;
    uint64_t user_regs, intr_regs;
    bool by_frequency, inherit, sample_id_all;
    bool omits_user_chain;
    bool has_clock; /* its own, instead of perf's */
    int32_t clock;
    int time_at; /* in a sample, in bytes; -1 if it has none */
    uint32_t stack_copy_size, most_frames;
    bool backward; /* perf record --overwrite: the newest records come first */

    char *name;                          /* as the file gives it, or NULL */
    const struct tracepoint *tracepoint; /* or NULL */
    bool has_samples;
    bool wraps_waits;   /* its raw data holds a sample of perf record --off-cpu */
    uint32_t event;     /* in the profile */
    bool has_latencies; /* some sample has one; cleared unless they are asked for */
    uint32_t latency_event;
};

struct attr_id {
    uint64_t id;

    uint32_t attr;
};

/* A zeroed struct is empty. */
struct attrs {
    VEC(struct attr) list;
    TABLE(struct attr_id, id) ids;
    /* In words, from a sample's start and from another record's end; -1 if there is no id. */
    int sample_id_at, trailer_id_at;
    bool all_timed; /* every record says when it happened */
};

/* The attr may be of any size from PERF_ATTR_SIZE_VER0 up. */
MUST_CHECK pconv_error *attrs_add(struct attrs *attrs, struct cursor bytes, struct cursor ids);
void attrs_deinit(struct attrs *attrs);

MUST_CHECK pconv_error *attr_set_name(struct attr *attr, const char *name);

/* The weight of a sample that gives none; 0 if that is not fixed. */
int64_t attr_fixed_period(const struct attr *attr);

/* NULL if no attr has this id. Id 0, which perf gives to the records it makes up, is the first's.
 */
struct attr *attrs_find(const struct attrs *attrs, uint64_t id);

/* NULL if the sample is too short to say, or its id is unknown. */
static inline struct attr *attrs_of_sample(const struct attrs *attrs, struct cursor body)
{
    if (attrs->list.count <= 1 || attrs->sample_id_at < 0)
        return attrs->list.items;
    cursor_take(&body, 8 * (size_t)attrs->sample_id_at);
    uint64_t id = cursor_u64(&body);
    return body.overrun ? NULL : attrs_find(attrs, id);
}

/* What ends a kernel record that is not a sample. */
struct trailer {
    int32_t pid, tid, cpu; /* -1 if absent */
    uint64_t time;         /* 0 if absent */
};

/* Takes the trailer off the end of the body, which overruns if it is too short. */
struct trailer attrs_take_trailer(const struct attrs *attrs, struct cursor *body);
