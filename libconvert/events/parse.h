/*
 * Parses a list of events in perf's syntax, such as "cycles:u,{a,b},cpu/event=0x3c/", into attrs.
 */
#pragma once

#include "events/system.h"

struct named_event {
    char *name;
    char *pmu;        /* NULL unless it was found in sysfs */
    char *tracepoint; /* SYSTEM/NAME, or NULL */
    struct perf_event_attr attr;
    bool follows;       /* it is in the group of the event before it */
    bool has_own_sides; /* it has one of the modifiers u, k and h */
};

typedef VEC(struct named_event) event_list;

/* Appends the list's events. */
MUST_CHECK pconv_error *events_parse(const char *list, event_list *events);
/* Drops all but the first `count`. */
void event_list_cut(event_list *events, size_t count);
void event_list_deinit(event_list *events);

/* terms.c: applies the terms between an event's slashes. This overwrites their text. */
MUST_CHECK pconv_error *event_apply_terms(struct named_event *event, char *terms);
