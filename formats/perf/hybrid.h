/* A processor with several kinds of cores has a PMU for each, and perf records an event on all. */
#pragma once

#include "formats/perf/attrs.h"

#include "base/text.h"

/* Whether the value of --event, which may be NULL, asks for one kind of core. */
bool hybrid_names_one_kind(const char *asked);

/*
 * Appends the name that an event has on all kinds of cores together, such as "cycles:P" for
 * "cpu_atom/cycles/P". False, and nothing is added, if the name is not of that sort.
 */
bool hybrid_add_shared_name(const char *name, struct text *shared);

/*
 * Finds the first of the attrs that count the same event as this one on different kinds of cores.
 * That may be this one. Sets NULL if no other kind of core counts it.
 */
MUST_CHECK pconv_error *hybrid_find_first_like(const struct attrs *attrs, const struct attr *attr,
                                               const struct attr **first);

/* The events of an input that does not list them, as they are met. A zeroed one is empty. */
struct hybrid_events {
    VEC(struct met_event) met;
};

void hybrid_events_deinit(struct hybrid_events *events);

/* Replaces the name by the one that it shares with other kinds of cores. That lives in `events`. */
MUST_CHECK pconv_error *hybrid_events_share(struct hybrid_events *events, const char **name);
