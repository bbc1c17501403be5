#include "events/parse.h"

#include "events/catalogue.h"

#include <libconvert/events.h>

#define MODIFIERS "ukhpGHD"

void event_list_cut(event_list *events, size_t count)
{
    for (; events->count > count; events->count--) {
        free(vec_last(events)->name);
        free(vec_last(events)->pmu);
        free(vec_last(events)->tracepoint);
    }
}

void event_list_deinit(event_list *events)
{
    event_list_cut(events, 0);
    free(events->items);
}

/* The parts of NAME/TERMS/:MODIFIERS. */
struct spelling {
    const char *whole;
    char *name, *terms;
    const char *modifiers, *group_modifiers;
};

static pconv_error *apply_modifiers(struct named_event *event, const struct spelling *spelling)
{
    AUTO_FREE struct text joined = {0};
    text_format(&joined, "%s%s", spelling->modifiers, spelling->group_modifiers);
    const char *letters = text_string(&joined);
    struct perf_event_attr *attr = &event->attr;
    unsigned precision = 0;
    for (const char *at = letters; *at; at++)
        precision += *at == 'p';
    if (letters[strspn(letters, MODIFIERS)] || precision > 3)
        return error_new(PCONV_ERROR_USAGE,
                         "%s: the modifiers are u, k, h, G, H, D and up to three p, not '%s'",
                         spelling->whole, letters);
    event->has_own_sides = strpbrk(letters, "ukh");
    attr->exclude_user = event->has_own_sides && !strchr(letters, 'u');
    attr->exclude_kernel = event->has_own_sides && !strchr(letters, 'k');
    attr->exclude_hv = event->has_own_sides && !strchr(letters, 'h');
    attr->exclude_guest = !strchr(letters, 'G');
    attr->exclude_host = strchr(letters, 'G') && !strchr(letters, 'H');
    attr->pinned = strchr(letters, 'D') && !event->follows;
    attr->precise_ip = precision;
    return text_error(&joined);
}

struct group {
    event_list *events;
    size_t first;
    const char *core; /* on a hybrid processor, the PMU that this copy of the group is for */
    bool is_copy;     /* for a further kind of core, so it has only the hardware events */
};

/* If `name` is NULL, the event is named as it was written. */
static pconv_error *add_event(struct group *group, const struct spelling *spelling,
                              const char *name, struct event_kind kind, const char *pmu)
{
    TRY(vec_push(group->events,
                 (struct named_event){.follows = group->events->count > group->first}));
    struct named_event *event = vec_last(group->events);
    event->attr = (struct perf_event_attr){
        .type = kind.type, .size = sizeof event->attr, .config = kind.config};
    struct text full = {0};
    text_format(&full, "%s%s%s", name ? name : spelling->whole,
                *spelling->group_modifiers && !*spelling->modifiers && !spelling->terms ? ":" : "",
                spelling->group_modifiers);
    event->name = full.data;
    TRY(text_error(&full));
    TRY_ALLOC(!pmu || (event->pmu = strdup(pmu)));
    TRY(apply_modifiers(event, spelling));
    AUTO_FREE char *terms = strdup(spelling->terms ? spelling->terms : "");
    TRY_ALLOC(terms);
    return event_apply_terms(event, terms);
}

static bool find_pmu(const char *name, struct event_kind *kind)
{
    AUTO_FREE struct text type = {0};
    bool is_found = system_read(&type, PMU_FOLDER "%s/type", system_sysfs(), name);
    *kind = (struct event_kind){(uint32_t)strtoul(text_string(&type), NULL, 10)};
    return is_found;
}

static pconv_error *add_to_pmu(struct group *group, struct spelling spelling, const char *pmu)
{
    AUTO_FREE struct text terms = {0}, name = {0};
    text_format(&terms, "%s%s%s", spelling.name, spelling.terms ? "," : "",
                spelling.terms ? spelling.terms : "");
    TRY(text_error(&terms));
    text_format(&name, "%s/%s/%s", pmu, terms.data, spelling.modifiers);
    TRY(text_error(&name));
    spelling.terms = terms.data;
    struct event_kind kind;
    find_pmu(pmu, &kind);
    return add_event(group, &spelling, name.data, kind, pmu);
}

static pconv_error *add_tracepoints(struct group *group, const struct spelling *spelling)
{
    const char *tracefs = system_tracefs(), *colon = strchr(spelling->name, ':');
    if (!tracefs)
        return error_new(
            PCONV_ERROR_SYSTEM,
            "%s: tracepoints need tracefs, which is not mounted or is closed to this user; as root: mount -t tracefs none /sys/kernel/tracing",
            spelling->whole);
    SCOPED(string_list_deinit) string_list paths = {0};
    TRY(system_glob(&paths, "%s/events/%.*s/%s/id", tracefs, (int)(colon - spelling->name),
                    spelling->name, colon + 1));
    if (!paths.count)
        return error_new(PCONV_ERROR_USAGE, "%s: there is no such tracepoint; see prec --list",
                         spelling->whole);
    VEC_EACH (path, &paths) {
        AUTO_FREE struct text id = {0}, name = {0};
        if (!system_read(&id, "%s", *path))
            return error_new(PCONV_ERROR_SYSTEM, "%s: this user cannot read it", *path);
        char *place = *path + strlen(tracefs) + strlen("/events/");
        *strrchr(place, '/') = '\0';
        text_format(&name, "%s%s", place, spelling->whole + strlen(spelling->name));
        TRY(text_error(&name));
        *strchr(name.data, '/') = ':';
        TRY(add_event(group, spelling, name.data,
                      (struct event_kind){PERF_TYPE_TRACEPOINT, strtoull(id.data, NULL, 10)},
                      NULL));
        TRY_ALLOC(vec_last(group->events)->tracepoint = strdup(place));
    }
    return NULL;
}

static pconv_error *add_spelled(struct group *group, const struct spelling *spelling)
{
    struct event_kind kind;
    bool is_catalogued = catalogue_find(spelling->name, &kind);
    if (is_catalogued && kind.type != PERF_TYPE_SOFTWARE && group->core)
        return add_to_pmu(group, *spelling, group->core);
    if (group->is_copy)
        return NULL;
    if (is_catalogued)
        return add_event(group, spelling, NULL, kind, NULL);
    if (strchr(spelling->name, ':'))
        return add_tracepoints(group, spelling);
    if (spelling->terms && find_pmu(spelling->name, &kind))
        return add_event(group, spelling, NULL, kind, spelling->name);
    SCOPED(string_list_deinit) string_list aliases = {0};
    TRY(system_glob(&aliases, PMU_FOLDER "*/events/%s", system_sysfs(), spelling->name));
    if (!aliases.count || !*spelling->name)
        return error_new(PCONV_ERROR_USAGE, "there is no %s '%s' on this machine; see prec --list",
                         spelling->terms ? "event or PMU" : "event", spelling->name);
    char *path = *aliases.items;
    path[folder_length(path) - (int)strlen("/events/")] = '\0';
    return add_to_pmu(group, *spelling, file_name_of(path));
}

static pconv_error *add_written(struct group *group, const char *whole, const char *group_modifiers)
{
    AUTO_FREE char *copy = strdup(whole);
    TRY_ALLOC(copy);
    char *rest = copy;
    struct spelling spelling = {whole, strsep(&rest, "/"), NULL, "", group_modifiers};
    if (rest) {
        spelling.terms = strsep(&rest, "/");
        if (!rest)
            return error_new(PCONV_ERROR_USAGE, "%s: the closing / is missing", whole);
        spelling.modifiers = rest + (*rest == ':');
    } else if ((rest = strrchr(copy, ':'))) {
        struct event_kind kind;
        *rest = '\0';
        bool is_tracepoint = !strchr(copy, ':') && !catalogue_find(copy, &kind) &&
                             rest[1 + strspn(rest + 1, MODIFIERS)];
        *rest = is_tracepoint ? ':' : '\0';
        spelling.modifiers = is_tracepoint ? "" : rest + 1;
    }
    return add_spelled(group, &spelling);
}

/* Ends the text at its first comma outside slashes and braces, and moves *rest past that. */
static char *take_item(char **rest)
{
    char *item = *rest + strspn(*rest, " "), *at = item;
    for (bool in_terms = false, in_group = false; *at && (*at != ',' || in_terms || in_group);
         at++) {
        in_terms ^= *at == '/';
        in_group = *at == '{' || (in_group && *at != '}');
    }
    *rest = *at ? at + 1 : NULL;
    *at = '\0';
    return item;
}

static pconv_error *add_group(struct group group, const char *written)
{
    AUTO_FREE char *copy = strdup(written);
    TRY_ALLOC(copy);
    char *members = copy, *end = strchr(copy, '}');
    const char *modifiers = "";
    if ((*copy == '{') != (end != NULL))
        return error_new(PCONV_ERROR_USAGE, "%s: a group has the form {a,b}", written);
    if (end) {
        members++;
        *end = '\0';
        modifiers = end + 1 + (end[1] == ':');
    }
    while (members)
        TRY(add_written(&group, take_item(&members), modifiers));
    return NULL;
}

pconv_error *events_parse(const char *list, event_list *events)
{
    AUTO_FREE char *copy = strdup(list ? list : "");
    TRY_ALLOC(copy);
    SCOPED(string_list_deinit) string_list cores = {0};
    TRY(system_glob(&cores, PMU_FOLDER "cpu_*", system_sysfs()));
    for (char *rest = copy; rest;) {
        const char *item = take_item(&rest);
        for (size_t i = 0; i < MAX(cores.count, 1); i++) {
            const char *core = cores.count ? file_name_of(cores.items[i]) : NULL;
            TRY(add_group((struct group){events, events->count, core, i > 0}, item));
        }
    }
    return NULL;
}

pconv_error *pconv_events_parse(const char *list, pconv_event_fn *callback, void *context)
{
    SCOPED(event_list_deinit) event_list events = {0};
    TRY(events_parse(list, &events));
    VEC_EACH (event, &events)
        TRY(callback(context, event->name, &event->attr));
    return NULL;
}
