/* A processor with several kinds of cores has a PMU for each, and perf records an event on all. */
#pragma once

#include "formats/perf/attrs.h"

#include "base/text.h"

/*
 * Appends the name that the attr shares with its like on the other kinds of cores, such as
 * "cycles:P" for "cpu_atom/cycles/P". False, and nothing is added, if it has no such like.
 */
bool hybrid_add_shared_name(const struct attrs *attrs, const struct attr *attr, struct text *name);
