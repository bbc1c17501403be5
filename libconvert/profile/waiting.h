/* The event of --off-cpu or --wall, in a profile from any input. */
#pragma once

#include "base/settings.h"
#include "profile/profile.h"

static inline const char *waiting_event_name(const pconv_options *options)
{
    return options->wall ? "wall" : "off-cpu";
}

/* Makes it the main event, and takes the scheduler's frames off its stacks, so that a leaf says
 * what was waited in. */
MUST_CHECK pconv_error *profile_show_waiting(struct profile *profile, const pconv_options *options);
