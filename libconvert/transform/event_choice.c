#include "transform/event_choice.h"
#include "model/rewrite.h"
#include "model/samples.h"

static bool is_more_prominent(const struct profile *profile, const struct event *a,
                              const struct event *b)
{
    if ((a->run < 0) != (b->run < 0))
        return b->run < 0;
    if (a->is_default != b->is_default)
        return a->is_default;
    return event_samples(profile, a, a->count, a->weight) >
           event_samples(profile, b, b->count, b->weight);
}

uint32_t profile_main_event(const struct profile *profile)
{
    uint32_t main = NO_ID;
    for (uint32_t id = 0; id < profile->events.count; id++)
        if (main == NO_ID ||
            is_more_prominent(profile, &profile->events.items[id], &profile->events.items[main]))
            main = id;
    return main;
}

void profile_describe_events(const struct profile *profile, struct text *text)
{
    VEC_EACH (event, &profile->events) {
        if (event->run < 0 || event->run > 1)
            continue;
        int64_t samples = event_samples(profile, event, event->count, event->weight);
        text_format(text, "%s%s (", text->size ? ", " : "", profile_text(profile, event->name));
        text_add_grouped(text, samples);
        text_add(text, samples == 1 ? " sample" : " samples");
        text_format(text,
                    event->lacks_counts && !same_text(profile_text(profile, event->unit), "count")
                        ? ", in %s)"
                        : ")",
                    profile_text(profile, event->unit));
    }
}

/* Whether `part` is one of the pieces of a name such as cpu_core/cycles:pp/. */
static bool has_part(const char *name, const char *part)
{
    size_t length = strlen(part);
    for (const char *at = name; length && (at = strstr(at, part)); at++)
        if ((at == name || strchr("/:@", at[-1])) && strchr("/:,", at[length]))
            return true;
    return false;
}

/* A pprof calls the count of an event "NAME_samples", and that of the main event "samples". */
static bool names_count_of(const struct profile *profile, uint32_t id, const char *name)
{
    const struct event *event = &profile->events.items[id];
    const char *own = profile_text(profile, event->name);
    if (event->is_bare_type)
        return false;
    return (same_text(name, "samples") && id == profile_main_event(profile)) ||
           (starts_with(name, own) && same_text(name + strlen(own), "_samples"));
}

pconv_error *profile_find_event(const struct profile *profile, const char *name, uint32_t *found,
                                bool *wants_counts)
{
    size_t partial = 0;
    uint32_t counted = NO_ID;
    *wants_counts = false;
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const struct event *event = &profile->events.items[id];
        const char *candidate = profile_text(profile, event->name);
        if (event->run < 0)
            continue;
        if (same_text(candidate, name)) {
            *found = id;
            return NULL;
        }
        if ((has_part(candidate, name) || (event->is_cpu_time && same_text(name, "cpu"))) &&
            (!partial || !events_are_alike(profile, event, &profile->events.items[*found]))) {
            *found = id;
            partial++;
        }
        counted = names_count_of(profile, id, name) ? id : counted;
    }
    if (!partial && (*wants_counts = counted != NO_ID))
        *found = counted;
    if (partial == 1 || *wants_counts)
        return NULL;
    AUTO_FREE struct text events = {0};
    profile_describe_events(profile, &events);
    return error_new(PCONV_ERROR_INPUT, "%s event is called '%s'; the input has: %s",
                     partial ? "more than one" : "no", name,
                     events.size ? text_string(&events) : "none");
}

struct event_mapping {
    const uint32_t *new_event;
    bool weighs_counts;
};

static bool move_to_new_event(const void *context, struct sample *sample)
{
    const struct event_mapping *mapping = context;
    sample->event = mapping->new_event[sample->event];
    sample->weight = mapping->weighs_counts ? sample->count : sample->weight;
    return sample->event != NO_ID;
}

pconv_error *profile_keep_event(struct profile *profile, uint32_t id, bool weighs_counts)
{
    struct event kept = profile->events.items[id];
    AUTO_FREE uint32_t *new_event = calloc(profile->events.count, sizeof *new_event);
    TRY_ALLOC(new_event);
    uint32_t count = 0;
    for (size_t old = 0; old < profile->events.count; old++) {
        struct event event = profile->events.items[old];
        new_event[old] = events_are_alike(profile, &event, &kept) ? count : NO_ID;
        if (weighs_counts) {
            event = (struct event){.run = event.run, .is_bare_type = true};
            TRY(pool_intern(&profile->strings, "samples", &event.name));
            TRY(pool_intern(&profile->strings, "count", &event.unit));
            event.counted = event.name;
        }
        if (new_event[old] != NO_ID)
            profile->events.items[count++] = event;
    }
    profile->events.count = count;
    index_deinit(&profile->events.index);
    VEC_EACH (moment, &profile->timeline)
        moment->weight = weighs_counts ? moment->count : moment->weight;
    return profile_rewrite(profile,
                           &(struct rewrite){&(struct event_mapping){new_event, weighs_counts},
                                             .edit_sample = move_to_new_event});
}

pconv_error *profile_merge_events(struct profile *profile)
{
    struct event *events = profile->events.items;
    AUTO_FREE uint32_t *first = calloc(profile->events.count + 1, sizeof *first);
    AUTO_FREE uint32_t *new_event = calloc(profile->events.count + 1, sizeof *new_event);
    TRY_ALLOC(first && new_event);
    uint32_t count = 0;
    for (uint32_t id = 0; id < profile->events.count; id++) {
        while (events[first[id]].run != events[id].run ||
               !events_count_the_same(&events[first[id]], &events[id]))
            first[id]++;
        new_event[id] = first[id] == id ? count++ : new_event[first[id]];
        if (events[first[id]].scale < events[id].scale)
            TRY(profile_rescale(profile, first[id], events[id].scale));
    }
    if (count == profile->events.count)
        return NULL;
    for (uint32_t id = 0; id < profile->events.count; id++) {
        if (events[id].scale < events[first[id]].scale)
            TRY(profile_rescale(profile, id, events[first[id]].scale));
        event_merge_traits(&events[first[id]], &events[id]);
    }
    for (uint32_t id = 0; id < profile->events.count; id++)
        if (first[id] == id)
            events[new_event[id]] = events[id];
    profile->events.count = count;
    index_deinit(&profile->events.index);
    return profile_rewrite(profile, &(struct rewrite){&(struct event_mapping){new_event},
                                                      .edit_sample = move_to_new_event});
}
