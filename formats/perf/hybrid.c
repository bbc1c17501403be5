#include "formats/perf/hybrid.h"

#include "model/event_names.h"

#include <inttypes.h>

/* No processor has this many, and the search among them must stay short. */
#define MOST_MET_EVENTS 256

/* PMU/EVENT/MODIFIERS, taken apart. Some versions of perf write PMU/EVENT:MODIFIERS/. */
struct qualified_name {
    const char *event, *modifiers;
    int event_length, modifiers_length;
};

static bool starts_with_pmu_of_cores(const char *name)
{
    static const char *const intels[] = {"cpu_core", "cpu_atom", "cpu_lowpower"};
    for (size_t i = 0; i < COUNT_OF(intels); i++)
        if (starts_with(name, intels[i]) && strcspn(name, "/") == strlen(intels[i]))
            return true;
    return starts_with(name, "armv") || starts_with(name, "apple_");
}

bool hybrid_names_one_kind(const char *asked)
{
    return asked && starts_with_pmu_of_cores(asked);
}

/* A raw event's number means something else on each kind of core. */
static bool has_raw_number(const char *terms, const char *end)
{
    for (size_t length; terms < end; terms += length + 1) {
        length = strcspn(terms, ",:/");
        if (starts_with(terms, "event=") || starts_with(terms, "config=") ||
            (*terms == 'r' && 1 + strspn(terms + 1, "0123456789abcdefABCDEFx") == length))
            return true;
    }
    return false;
}

static bool take_apart(const char *name, struct qualified_name *parts)
{
    const char *first = strchr(name, '/'), *last = strrchr(name, '/');
    if (first == last || !starts_with_pmu_of_cores(name))
        return false;
    const char *colon = last[1] ? NULL : strchr(first, ':');
    parts->event = first + 1;
    parts->event_length = (int)((colon ? colon : last) - parts->event);
    parts->modifiers = (colon ? colon : last) + 1;
    parts->modifiers_length = (int)strcspn(parts->modifiers, "/");
    return parts->event_length && !has_raw_number(parts->event, parts->event + parts->event_length);
}

bool hybrid_add_shared_name(const char *name, struct text *shared)
{
    struct qualified_name parts;
    if (!take_apart(name, &parts))
        return false;
    if (memchr(parts.event, ',', (size_t)parts.event_length))
        text_format(shared, "cpu/%.*s/", parts.event_length, parts.event);
    else
        text_format(shared, "%.*s%s", parts.event_length, parts.event,
                    parts.modifiers_length ? ":" : "");
    text_add_bytes(shared, parts.modifiers, (size_t)parts.modifiers_length);
    return true;
}

/* What an attr counts and where. Both are empty unless it is for one kind of core. */
struct role {
    struct text event, cores;
};

static void role_deinit(struct role *role)
{
    free(role->event.data);
    free(role->cores.data);
}

/* How an event is sampled is left out: perf mem, for one, spells that differently for each kind. */
static pconv_error *find_role(const struct attr *attr, struct role *role)
{
    struct qualified_name parts;
    AUTO_FREE struct text name = {0};
    bool is_generic =
        attr->kind.type == PERF_TYPE_HARDWARE || attr->kind.type == PERF_TYPE_HW_CACHE;
    role->event.size = role->cores.size = 0;
    if (event_kind_is_dummy(&attr->kind)) {
        /* It has no event in the profile, so there is nothing to share. */
    } else if (attr->name && take_apart(attr->name, &parts)) {
        text_format(&name, "cpu/%.*s/%.*s", parts.event_length, parts.event, parts.modifiers_length,
                    parts.modifiers);
        text_add_bytes(&role->cores, attr->name, strcspn(attr->name, "/"));
    } else if (is_generic && attr->kind.config >> 32) {
        /* The name does not say, but the upper half of the config is the PMU's type. */
        event_kind_add_name(&attr->kind, &name);
        text_format(&role->cores, "%" PRIu64, attr->kind.config >> 32);
    }
    event_name_add_counted(&role->event, text_string(&name));
    text_string(&role->event);
    text_string(&role->cores);
    TRY(text_error(&name));
    TRY(text_error(&role->event));
    return text_error(&role->cores);
}

/*
 * A recording may count one event twice on each kind of core. Adding those up would count the work
 * twice, so the second on one kind goes with the second on the others.
 */
pconv_error *hybrid_find_first_like(const struct attrs *attrs, const struct attr *attr,
                                    const struct attr **first)
{
    SCOPED(role_deinit) struct role own = {0};
    SCOPED(role_deinit) struct role role = {0};
    AUTO_FREE struct text first_cores = {0};
    AUTO_FREE VEC(const struct attr *) on_first_cores = {0};
    size_t earlier = 0, on_other_cores = 0;
    *first = NULL;
    TRY(find_role(attr, &own));
    if (!own.cores.size)
        return NULL;
    VEC_EACH (other, &attrs->list) {
        TRY(find_role(other, &role));
        if (!role.cores.size || !same_text(role.event.data, own.event.data))
            continue;
        if (!first_cores.size)
            text_add(&first_cores, role.cores.data);
        if (same_text(text_string(&first_cores), role.cores.data))
            TRY(vec_push(&on_first_cores, other));
        bool is_on_own_cores = same_text(role.cores.data, own.cores.data);
        earlier += is_on_own_cores && other < attr;
        on_other_cores += !is_on_own_cores;
    }
    if (earlier < on_first_cores.count && earlier < on_other_cores &&
        on_first_cores.items[earlier] <= attr)
        *first = on_first_cores.items[earlier];
    return text_error(&first_cores);
}

struct met_event {
    struct text name, shared;
    struct role role;
};

void hybrid_events_deinit(struct hybrid_events *events)
{
    VEC_EACH (met, &events->met) {
        free(met->name.data);
        free(met->shared.data);
        role_deinit(&met->role);
    }
    free(events->met.items);
}

/* A second event on the same kind of core would count its work twice. */
static bool can_join(const struct hybrid_events *events, const struct met_event *added,
                     const struct met_event *other)
{
    for (const struct met_event *met = events->met.items; met < added; met++)
        if (same_text(met->role.cores.data, added->role.cores.data) &&
            same_text(met->shared.data, other->shared.data))
            return false;
    return same_text(other->role.event.data, added->role.event.data);
}

/* One that is spelled the same is the best match. */
static const struct met_event *find_like(const struct hybrid_events *events,
                                         const struct met_event *added)
{
    const struct met_event *like = NULL;
    for (const struct met_event *met = events->met.items; met < added; met++)
        if ((!like || same_text(met->shared.data, added->shared.data)) &&
            can_join(events, added, met))
            like = met;
    return like;
}

pconv_error *hybrid_events_share(struct hybrid_events *events, const char **name)
{
    VEC_EACH (met, &events->met)
        if (same_text(met->name.data, *name)) {
            *name = met->shared.data;
            return NULL;
        }
    if (!take_apart(*name, &(struct qualified_name){0}) || events->met.count == MOST_MET_EVENTS)
        return NULL;
    TRY(vec_push(&events->met, (struct met_event){0}));
    struct met_event *added = vec_last(&events->met);
    text_add(&added->name, *name);
    hybrid_add_shared_name(*name, &added->shared);
    text_string(&added->name);
    text_string(&added->shared);
    TRY(text_error(&added->name));
    TRY(text_error(&added->shared));
    TRY(find_role(&(struct attr){.name = added->name.data}, &added->role));
    const struct met_event *like = find_like(events, added);
    if (like) {
        added->shared.size = 0;
        text_add(&added->shared, like->shared.data);
    } else if (!can_join(events, added, added)) {
        /* Another event of these cores has taken the name. */
        text_format(&added->shared, "#%zu", events->met.count);
    }
    *name = text_string(&added->shared);
    return text_error(&added->shared);
}
