/* Choosing among a finished profile's events. */
#pragma once

#include "base/text.h"
#include "model/like_events.h"

/* The event that an input names as its default, or else the first with most samples; or NO_ID. */
uint32_t profile_main_event(const struct profile *profile);

/* Appends the events as "cycles (12 samples), ...". */
void profile_describe_events(const struct profile *profile, struct text *text);

/* The name may omit modifiers and the PMU. If it names an event's count, *wants_counts is set. */
MUST_CHECK pconv_error *profile_find_event(const struct profile *profile, const char *name,
                                           uint32_t *event, bool *wants_counts);
/* Drops the samples of all events that are not like this one. */
MUST_CHECK pconv_error *profile_keep_event(struct profile *profile, uint32_t event,
                                           bool weighs_counts);
/* Merges the events that inputs spell differently but that count the same. The first name stays. */
MUST_CHECK pconv_error *profile_merge_events(struct profile *profile);
