/* The event of --off-cpu or --wall, whose samples stand for stretches of time. */
#pragma once

#include "model/profile.h"

static inline const char *waiting_event_name(bool wall)
{
    return wall ? "wall" : "off-cpu";
}

static inline bool event_is_waiting(const struct profile *profile, const struct event *event)
{
    const char *name = profile_text(profile, event->name);
    return (same_text(name, "wall") || same_text(name, "off-cpu")) &&
           same_text(profile_text(profile, event->unit), "nanoseconds");
}
