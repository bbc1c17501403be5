/* The event of --off-cpu or --wall, in a profile from any input. */
#pragma once

#include "model/waiting_event.h"

/* Makes that event the main one, and removes the scheduler's frames from its stacks, so that the
 * leaf is the function that waited. */
MUST_CHECK pconv_error *profile_show_waiting(struct profile *profile, bool wall);
