/* The events that this machine can open. */
#include "events/attach.h"
#include "events/catalogue.h"

struct listing {
    pconv_event_fn *callback;
    void *context;
    size_t count;
    pconv_error *refusal; /* of the first event that every kernel has */
};

static void listing_deinit(struct listing *listing)
{
    pconv_error_free(listing->refusal);
}

static pconv_error *try_event(struct listing *listing, const char *name, bool is_shown, bool *opens)
{
    SCOPED(attachment_deinit) struct attachment attachment = {PCONV_SCOPE_THREAD};
    pconv_error *error = events_parse(name, &attachment.events);
    error = error ? error : attachment_open(&attachment);
    *opens = !error;
    if (error && same_text(name, "cpu-clock"))
        listing->refusal = error;
    else
        pconv_error_free(error);
    for (size_t i = 0; *opens && is_shown && i < attachment.events.count; i++, listing->count++)
        TRY(listing->callback(listing->context, attachment.events.items[i].name,
                              &attachment.events.items[i].attr));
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
        bool opens;
        /* Those with a dot are an event's unit and scale. */
        TRY(strchr(event, '.') ? NULL : try_event(listing, text_string(&name), true, &opens));
    }
    return NULL;
}

/* Closing a tracepoint takes tens of milliseconds, so one is tried for all the thousands. */
static pconv_error *list_tracepoints(struct listing *listing)
{
    SCOPED(event_list_deinit) event_list events = {0};
    pconv_error_free(events_parse("*:*", &events));
    bool is_tried = false, opens = false;
    VEC_EACH (event, &events) {
        if (starts_with(event->name, "ftrace:"))
            continue;
        TRY(is_tried ? NULL : try_event(listing, event->name, false, &opens));
        is_tried = true;
        TRY(opens ? listing->callback(listing->context, event->name, &event->attr) : NULL);
    }
    return NULL;
}

pconv_error *pconv_events_list(pconv_event_fn *callback, void *context)
{
    SCOPED(listing_deinit) struct listing listing = {callback, context};
    AUTO_FREE struct text name = {0};
    struct event_kind kind;
    bool opens;
    for (size_t i = 0; catalogue_event_at(i, &kind, &name); i++, name.size = 0)
        TRY(try_event(&listing, text_string(&name), true, &opens));
    TRY(list_pmu_events(&listing));
    TRY(list_tracepoints(&listing));
    return listing.count || !listing.refusal
               ? NULL
               : error_new(PCONV_ERROR_SYSTEM, "%s", pconv_error_get_message(listing.refusal));
}
