#include "model/like_events.h"

bool events_count_the_same(const struct event *a, const struct event *b)
{
    return a->unit == b->unit &&
           (a->name == b->name || (a->counted == b->counted && !a->has_twin && !b->has_twin));
}

bool events_are_alike(const struct profile *profile, const struct event *a, const struct event *b)
{
    bool is_any_clock = same_text(profile_text(profile, a->name), "cpu") ||
                        same_text(profile_text(profile, b->name), "cpu");
    return events_count_the_same(a, b) ||
           (a->unit == b->unit && a->is_cpu_time && b->is_cpu_time && is_any_clock);
}

uint32_t profile_base_event(const struct profile *profile, uint32_t event)
{
    for (uint32_t id = 0; event != NO_ID && id < profile->events.count; id++)
        if (profile->events.items[id].run < 0 &&
            events_are_alike(profile, &profile->events.items[id], &profile->events.items[event]))
            return id;
    return NO_ID;
}
