/* The event of --off-cpu or --wall, in a profile from any input. */
#pragma once

#include "base/settings.h"
#include "model/profile.h"

static inline const char *waiting_event_name(const pconv_options *options)
{
    return options->wall ? "wall" : "off-cpu";
}

static inline bool event_is_waiting(const struct profile *profile, const struct event *event)
{
    const char *name = profile_text(profile, event->name);
    return (same_text(name, "wall") || same_text(name, "off-cpu")) &&
           same_text(profile_text(profile, event->unit), "nanoseconds");
}

/* Whether this function of the kernel lies between a traced place and the taking of its stack. */
bool kernel_name_is_tracers(const char *name);

/* Makes it the main event, and takes the scheduler's frames off its stacks, so that a leaf says
 * what was waited in. */
MUST_CHECK pconv_error *profile_show_waiting(struct profile *profile, const pconv_options *options);
