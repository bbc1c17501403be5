/* What a recording says about how it was made. A sample does not hold its own period. */
#pragma once

#include "formats/jfr/values.h"

struct jfr_period {
    uint64_t since; /* in ticks */
    int64_t nanoseconds;
};

/* A zeroed one knows nothing. It lasts from chunk to chunk. */
struct jfr_settings {
    int32_t pid;                    /* or 0 */
    VEC(struct jfr_period) periods; /* of the JDK's sampler */

    /* async-profiler's options. An interval of 0 is its default. */
    bool is_of_profiler, adds_wall;
    char event[128];
    int64_t interval, wall_interval;
};

/* Whether events of this type are for jfr_settings_note. */
bool jfr_is_setting(const struct jfr_type *type);

MUST_CHECK pconv_error *jfr_settings_note(struct jfr_settings *settings,
                                          const struct jfr_values *values,
                                          const struct jfr_record *event);

/* 0 if it is not known. The periods must have been sorted. */
int64_t jfr_period_at(const struct jfr_settings *settings, uint64_t ticks);

/* The name without "jdk.", or the "com.oracle.jdk." of Java 9 and 10. */
static inline const char *jfr_short_name(const struct jfr_type *type)
{
    const char *name =
        type->name + (starts_with(type->name, "com.oracle.") ? strlen("com.oracle.") : 0);
    return starts_with(name, "jdk.") ? name + strlen("jdk.") : type->name;
}
