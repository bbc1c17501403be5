/* Which events of different inputs measure the same thing. */
#pragma once

#include "model/profile.h"

/* Whether two events measure the same thing. "cpu" is like any other clock of CPU time. */
bool events_are_alike(const struct profile *profile, const struct event *a, const struct event *b);
/* In a comparison, the event of the base that is like this one; or NO_ID. */
uint32_t profile_base_event(const struct profile *profile, uint32_t event);

/* As events_are_alike, but two clocks of CPU time stay apart. */
bool events_count_the_same(const struct event *a, const struct event *b);
