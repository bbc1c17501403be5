#include "profile/select.h"

uint32_t profile_main_event(const struct profile *profile)
{
    uint32_t main = NO_ID;
    for (uint32_t id = 0; id < profile->events.count; id++)
        if (main == NO_ID || profile->events.items[id].count > profile->events.items[main].count)
            main = id;
    return main;
}

size_t profile_sampled_events(const struct profile *profile)
{
    size_t sampled = 0;
    VEC_EACH (event, &profile->events)
        sampled += event->count > 0;
    return sampled;
}

void profile_describe_events(const struct profile *profile, struct text *text)
{
    VEC_EACH (event, &profile->events) {
        text_format(text, "%s%s (", event == profile->events.items ? "" : ", ",
                    profile_text(profile, event->name));
        text_add_grouped(text, event->count);
        text_add(text, event->count == 1 ? " sample)" : " samples)");
    }
}

/* Whether `part` is one of the pieces of a name such as cpu_core/cycles:pp/. */
static bool has_part(const char *name, const char *part)
{
    size_t length = strlen(part);
    for (const char *at = name; length && (at = strstr(at, part)); at++)
        if ((at == name || strchr("/:", at[-1])) && strchr("/:,", at[length]))
            return true;
    return false;
}

static pconv_error *find_event(const struct profile *profile, const char *name, uint32_t *found)
{
    size_t partial = 0;
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const char *candidate = profile_text(profile, profile->events.items[id].name);
        if (same_text(candidate, name)) {
            *found = id;
            return NULL;
        }
        if (has_part(candidate, name)) {
            *found = id;
            partial++;
        }
    }
    if (partial == 1)
        return NULL;
    AUTO_FREE struct text events = {0};
    profile_describe_events(profile, &events);
    return error_new(PCONV_ERROR_INPUT, "%s event is called '%s'; the input has: %s",
                     partial ? "more than one" : "no", name,
                     events.size ? text_string(&events) : "none");
}

pconv_error *profile_keep_event(struct profile *profile, const char *name)
{
    uint32_t kept = NO_ID;
    TRY(find_event(profile, name, &kept));
    AUTO_FREE uint32_t *new_id = calloc(profile->samples.count + 1, sizeof *new_id);
    TRY_ALLOC(new_id);

    uint32_t samples = 0;
    for (size_t id = 0; id < profile->samples.count; id++) {
        struct sample sample = profile->samples.items[id];
        new_id[id] = sample.event == kept ? samples++ : NO_ID;
        sample.event = 0;
        if (new_id[id] != NO_ID)
            profile->samples.items[new_id[id]] = sample;
    }
    profile->samples.count = samples;

    size_t moments = 0;
    VEC_EACH (moment, &profile->timeline) {
        moment->sample = new_id[moment->sample];
        if (moment->sample != NO_ID)
            profile->timeline.items[moments++] = *moment;
    }
    profile->timeline.count = moments;

    profile->events.items[0] = profile->events.items[kept];
    profile->events.count = 1;
    index_deinit(&profile->samples.index);
    index_deinit(&profile->events.index);
    return NULL;
}
