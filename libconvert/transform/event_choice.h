/* Choosing among a finished profile's events. */
#pragma once

#include "base/text.h"
#include "model/like_events.h"

/* An input's default, else the event with most samples, the first of them in a tie; NO_ID if there
 * are no events. */
uint32_t profile_main_event(const struct profile *profile);

/* Appends the events as "cycles (12 samples), ...". */
void profile_describe_events(const struct profile *profile, struct text *text);

/* The name may leave out modifiers and the PMU, or be that of the event's count in a pprof. */
MUST_CHECK pconv_error *profile_find_event(const struct profile *profile, const char *name,
                                           uint32_t *event, bool *wants_counts);
/* Drops the samples of all events that are not like this one. */
MUST_CHECK pconv_error *profile_keep_event(struct profile *profile, uint32_t event,
                                           bool weighs_counts);
/* Makes one of the events that several inputs spell differently, under the first one's name. */
MUST_CHECK pconv_error *profile_merge_events(struct profile *profile);
