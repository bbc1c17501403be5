/* perf's names for hardware, software and cache events. */
#pragma once

#include "base/text.h"

/* The parts of a perf_event_attr that say what is counted. */
struct event_kind {
    uint32_t type;
    uint64_t config;
    bool exclude_user, exclude_kernel, exclude_hv, exclude_host, exclude_guest;
    unsigned precise_ip;
    uint32_t breakpoint_type;
    uint64_t breakpoint_address;
};

/* Appends the name that perf would give, modifiers included, such as "cycles:upp". */
void event_kind_add_name(const struct event_kind *kind, struct text *name);

/* cpu-clock and task-clock, whose periods are nanoseconds of CPU time. */
bool event_kind_is_cpu_time(const struct event_kind *kind);

/* An event that only carries other records, and has no samples of its own. */
bool event_kind_is_dummy(const struct event_kind *kind);

/* Appends the name of the event with this index, and sets *kind. False past the last event. */
bool catalogue_event_at(size_t index, struct event_kind *kind, struct text *name);

/* Finds an event by any of its spellings, without modifiers, or by a raw code such as "r1a8". */
bool catalogue_find(const char *name, struct event_kind *kind);
