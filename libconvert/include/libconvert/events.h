/*
 * Event names as perf spells them, and as prec(1) lists them: "cycles:u", "LLC-load-misses",
 * "r1a8", "sched:sched_switch", "msr/tsc/", "page-faults/period=10/". In a list, commas separate
 * the events, and braces enclose a group that is counted together.
 */
#ifndef LIBCONVERT_EVENTS_H
#define LIBCONVERT_EVENTS_H

#include <libconvert/error.h>

#include <stddef.h>

struct perf_event_attr;

/* The name and the attr are valid only during the call. Returning an error ends the iteration. */
typedef pconv_error *pconv_event_fn(void *context, const char *name,
                                    const struct perf_event_attr *attr);

/* Calls back for each event in the list, whether or not this machine can count it. */
PCONV_API pconv_error *pconv_events_parse(const char *list, pconv_event_fn *callback,
                                          void *context);
/* Calls back for each event that this thread can open. If there is none, the error says why. */
PCONV_API pconv_error *pconv_events_list(pconv_event_fn *callback, void *context);

/* Describes the nonzero members in one line, which the caller frees. attr->size must be set. */
PCONV_API pconv_error *pconv_event_describe(const struct perf_event_attr *attr, char **text);

/*
 * What to count or sample. Functions take a scope together with an id, which is a tid, a pid or the
 * number of a CPU. A tid or pid of 0 means the calling thread or process.
 */
typedef enum pconv_scope {
    PCONV_SCOPE_THREAD = 1,
    PCONV_SCOPE_PROCESS = 2, /* all its threads, and the threads and processes they start */
    PCONV_SCOPE_COMMAND = 3, /* likewise for a child that has yet to exec; the exec starts events */
    PCONV_SCOPE_CPU = 4,     /* whatever runs on the CPU */
} pconv_scope;

/* Running processes, with all their threads and their descendants, present and future. */
typedef struct pconv_processes {
    size_t size; /* of this struct, so that later releases can add members */
    const int *pids;
    size_t count;
    size_t without_children; /* if nonzero, no descendant is covered; that takes Linux 5.13 */
} pconv_processes;

#endif
