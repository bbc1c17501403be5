/* The event of --off-cpu or --wall, in a profile from any input. */
#pragma once

#include "model/waiting_event.h"

/* Makes it the main event, and takes the scheduler's frames off its stacks, so that a leaf says
 * what was waited in. */
MUST_CHECK pconv_error *profile_show_waiting(struct profile *profile, bool wall);
