#include "formats/perf/hybrid.h"

/* PMU/EVENT/MODIFIERS, taken apart. Some versions of perf write PMU/EVENT:MODIFIERS/. */
struct qualified_name {
    const char *event, *modifiers;
    int event_length;
};

static bool is_pmu_of_cores(const char *name)
{
    return starts_with(name, "cpu_") || starts_with(name, "armv") || starts_with(name, "apple_");
}

static bool take_apart(const char *name, struct qualified_name *parts)
{
    const char *first = name ? strchr(name, '/') : NULL, *last = name ? strrchr(name, '/') : NULL;
    if (first == last || !is_pmu_of_cores(name))
        return false;
    *parts = (struct qualified_name){first + 1, last + 1, (int)(last - first - 1)};
    /* A raw event's number means something else on each kind of core. */
    const char *number = memmem(parts->event, (size_t)parts->event_length, "event=", 6);
    return !number && !starts_with(parts->event, "config=") &&
           (*parts->event != 'r' ||
            parts->event + 1 + strspn(parts->event + 1, "0123456789abcdefx") != last);
}

bool hybrid_add_shared_name(const struct attrs *attrs, const struct attr *attr, struct text *name)
{
    struct qualified_name own, others;
    if (!take_apart(attr->name, &own))
        return false;
    bool has_like = false;
    VEC_EACH (other, &attrs->list) {
        if (other == attr || !take_apart(other->name, &others) ||
            !same_text(own.event, others.event))
            continue;
        /* The same event twice on one PMU would be counted twice. */
        if (same_text(attr->name, other->name))
            return false;
        has_like = true;
    }
    if (!has_like)
        return false;
    bool has_terms = memchr(own.event, ',', (size_t)own.event_length);
    if (has_terms)
        text_format(name, "cpu/%s", own.event);
    else
        text_format(name, "%.*s%s%s", own.event_length, own.event, *own.modifiers ? ":" : "",
                    own.modifiers);
    return true;
}
