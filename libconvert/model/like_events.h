/* Which events of different inputs measure the same thing. */
#pragma once

#include "model/profile.h"

/* Whether they measure the same, in two inputs or on the two sides of a comparison. */
bool events_are_alike(const struct profile *profile, const struct event *a, const struct event *b);
/* The base's event that goes with this one, or NO_ID. */
uint32_t profile_base_event(const struct profile *profile, uint32_t event);

/* As events_are_alike, but two clocks of CPU time stay apart. */
bool events_count_the_same(const struct event *a, const struct event *b);
