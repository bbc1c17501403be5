/* The events that this machine can open. */
#include "events/attach.h"
#include "events/catalogue.h"

struct listing {
    pconv_event_fn *callback;
    void *context;
    size_t count;
};

static pconv_error *open_named(struct attachment *attachment, const char *name)
{
    TRY(events_parse(name, &attachment->events));
    return attachment_open(attachment);
}

static bool opens(struct attachment *attachment, const char *name)
{
    pconv_error *error = open_named(attachment, name);
    bool is_open = !error;
    pconv_error_free(error);
    return is_open;
}

static pconv_error *list_if_it_opens(struct listing *listing, const char *name)
{
    SCOPED(attachment_deinit) struct attachment trial = {PCONV_SCOPE_THREAD};
    if (!opens(&trial, name))
        return NULL;
    listing->count += trial.events.count;
    VEC_EACH (event, &trial.events)
        TRY(listing->callback(listing->context, event->name, &event->attr));
    return NULL;
}

static pconv_error *list_pmu_events(struct listing *listing)
{
    SCOPED(string_list_deinit) string_list paths = {0};
    TRY(system_glob(&paths, PMU_FOLDER "*/events/*", system_sysfs()));
    VEC_EACH (path, &paths) {
        AUTO_FREE struct text name = {0};
        const char *event = file_name_of(*path);
        (*path)[folder_length(*path) - (int)strlen("/events/")] = '\0';
        text_format(&name, "%s/%s/", file_name_of(*path), event);
        /* A file with a dot in its name holds another event's unit or scale. */
        if (!strchr(event, '.'))
            TRY(list_if_it_opens(listing, text_string(&name)));
    }
    return NULL;
}

/* Closing a tracepoint takes tens of milliseconds, so only the first of thousands is tried. */
static pconv_error *list_tracepoints(struct listing *listing)
{
    SCOPED(event_list_deinit) event_list events = {0};
    pconv_error_free(events_parse("*:*", &events));
    SCOPED(attachment_deinit) struct attachment trial = {PCONV_SCOPE_THREAD};
    VEC_EACH (event, &events) {
        if (starts_with(event->name, "ftrace:"))
            continue;
        if (!trial.open.count && !opens(&trial, event->name))
            break;
        TRY(listing->callback(listing->context, event->name, &event->attr));
    }
    return NULL;
}

pconv_error *pconv_events_list(pconv_event_fn *callback, void *context)
{
    struct listing listing = {callback, context};
    AUTO_FREE struct text name = {0};
    struct event_kind kind;
    for (size_t i = 0; catalogue_event_at(i, &kind, &name); i++, name.size = 0)
        TRY(list_if_it_opens(&listing, text_string(&name)));
    TRY(list_pmu_events(&listing));
    TRY(list_tracepoints(&listing));
    /* If nothing opens, the refusal of an event that every kernel has says why. */
    SCOPED(attachment_deinit) struct attachment trial = {PCONV_SCOPE_THREAD};
    return listing.count ? NULL : open_named(&trial, "cpu-clock");
}
