/* Choosing among a finished profile's events. */
#pragma once

#include "base/text.h"
#include "profile/profile.h"

/* The event with most samples, the first of them in a tie; NO_ID if there are no events. */
uint32_t profile_main_event(const struct profile *profile);

/* How many events have samples. */
size_t profile_sampled_events(const struct profile *profile);

/* Appends the events as "cycles (12 samples), ...". */
void profile_describe_events(const struct profile *profile, struct text *text);

/* Drops the samples of all other events. The name may leave out modifiers and the PMU. */
MUST_CHECK pconv_error *profile_keep_event(struct profile *profile, const char *name);
