/*
 * perf's event names, as prec(1) lists them: "cycles:u", "LLC-load-misses", "r1a8",
 * "sched:sched_switch", "msr/tsc/", "page-faults/period=10/". A list has commas between its
 * events, and braces around those that are to be counted together.
 */
#ifndef LIBCONVERT_EVENTS_H
#define LIBCONVERT_EVENTS_H

#include <libconvert/error.h>

#include <stddef.h>

struct perf_event_attr;

/* Its arguments last as long as the call. An error ends the walk. */
typedef pconv_error *pconv_event_fn(void *context, const char *name,
                                    const struct perf_event_attr *attr);

/* Each event that the list stands for, whether or not this machine can count it. */
PCONV_API pconv_error *pconv_events_parse(const char *list, pconv_event_fn *callback,
                                          void *context);
/* Each event that the calling thread can open. If there is none, the error says why. */
PCONV_API pconv_error *pconv_events_list(pconv_event_fn *callback, void *context);

/* One line with the members that are not zero, for the caller to free. attr->size has to be set. */
PCONV_API pconv_error *pconv_event_describe(const struct perf_event_attr *attr, char **text);

/* What events are opened for. An id goes with it; 0 is the calling thread or process. */
typedef enum pconv_scope {
    PCONV_SCOPE_THREAD = 1,
    PCONV_SCOPE_PROCESS = 2, /* its threads, and the threads and processes that they start */
    PCONV_SCOPE_COMMAND =
        3,               /* the same for a child that is about to exec, which starts the events */
    PCONV_SCOPE_CPU = 4, /* whatever runs on it */
} pconv_scope;

#endif
