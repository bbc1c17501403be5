#include "profile/select.h"
#include "profile/rewrite.h"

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

static bool is_of_event(const void *event, struct sample *sample)
{
    bool is_kept = sample->event == *(const uint32_t *)event;
    sample->event = 0;
    return is_kept;
}

pconv_error *profile_keep_event(struct profile *profile, const char *name)
{
    uint32_t kept = NO_ID;
    TRY(find_event(profile, name, &kept));
    profile->events.items[0] = profile->events.items[kept];
    profile->events.count = 1;
    index_deinit(&profile->events.index);
    return profile_rewrite(profile, &(struct rewrite){&kept, .edit_sample = is_of_event});
}
