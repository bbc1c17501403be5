/* What the kernel has counted for a recording's events, and why that made no sample. */
#pragma once

#include "events/attach.h"

struct event_totals {
    uint64_t lost;               /* samples of all events */
    uint64_t count, time_on_cpu; /* of the first event */
};

struct event_totals event_totals_read(const struct attachment *attachment);

/* Adds a warning that gives the cause. */
MUST_CHECK pconv_error *explain_silence(struct attachment *attachment, struct event_totals totals);
