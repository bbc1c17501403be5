#include "formats/chrome/chrome.h"
#include "formats/chrome/slices.h"
#include "formats/chrome/times.h"
#include "formats/common/labelled_name.h"
#include "formats/common/symbol_text.h"
#include "formats/cpuprofile/tree.h"
#include "profile/quantity.h"

/* V8's samples, which come in chunks under one id. */
struct sampling {
    int64_t pid, id;
    int64_t tid;
    struct v8_tree tree;
};

struct trace_event {
    char phase;
    int64_t pid, tid, time, duration, id;
    enum frame_kind kind;
    bool has_time;
    bool is_own; /* its category is a kind of frame, as in the traces that pconv writes */
};

struct reading {
    pconv_builder *builder;
    struct json_stream *json;
    TABLE(struct track) tracks;
    TABLE(struct sampling) samplings;
    struct v8_tree chunk; /* of the event that is being read */
    struct text name, given_name, file, event, unit;
    uint32_t line;
    struct string_pool words; /* that stand for ids */
    struct decimal nanoseconds_per_unit;
    bool lacks_times;
    uint64_t origin, last_time;
};

static void reading_deinit(struct reading *reading)
{
    json_stream_destroy(&reading->json);
    VEC_EACH (track, &reading->tracks) {
        free(track->slices.items);
        free(track->begun.items);
    }
    table_deinit(&reading->tracks);
    VEC_EACH (sampling, &reading->samplings)
        v8_tree_deinit(&sampling->tree);
    table_deinit(&reading->samplings);
    v8_tree_deinit(&reading->chunk);
    struct text *texts[] = {&reading->name, &reading->given_name, &reading->file, &reading->event,
                            &reading->unit};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]->data);
    pool_deinit(&reading->words);
}

/* Some writers use words for ids. Those become negative numbers. */
static pconv_error *take_id(struct reading *reading, int64_t *id)
{
    const char *text = json_take_text(reading->json);
    uint32_t word;
    if (decimal_parse_fixed(text, strlen(text), 0, id) && *id >= 0)
        return NULL;
    TRY(pool_intern(&reading->words, text, &word));
    *id = -1 - (int64_t)word;
    return NULL;
}

static pconv_error *track_of(struct reading *reading, int64_t pid, int64_t tid,
                             struct track **track)
{
    struct track fresh = {pid, tid};
    uint32_t at;
    TRY(table_intern(&reading->tracks, &fresh, KEY_THROUGH(struct track, tid), &at));
    *track = &reading->tracks.items[at];
    return NULL;
}

static pconv_error *read_arguments(struct reading *reading)
{
    JSON_EACH_KEY (key, reading->json) {
        if (same_text(key, "name"))
            json_copy_text(reading->json, &reading->given_name);
        else if (same_text(key, "filename"))
            json_copy_text(reading->json, &reading->file);
        else if (same_text(key, "line"))
            reading->line = (uint32_t)json_take_integer(reading->json, 0);
        else if (same_text(key, "data"))
            TRY(v8_tree_read(&reading->chunk, reading->builder, reading->json));
        else
            json_skip(reading->json);
    }
    return NULL;
}

static pconv_error *add_chunk(struct reading *reading, const struct trace_event *event)
{
    struct sampling fresh = {event->pid, event->id, event->tid};
    uint32_t at, node;
    TRY(table_intern(&reading->samplings, &fresh, KEY_THROUGH(struct sampling, id), &at));
    struct v8_tree *tree = &reading->samplings.items[at].tree, *chunk = &reading->chunk;
    /* Chunks come from the profiler's own thread. */
    if (same_text(text_string(&reading->name), "Profile"))
        reading->samplings.items[at].tid = event->tid;
    tree->start = chunk->start ? chunk->start : tree->start;
    VEC_EACH (added, &chunk->nodes)
        TRY(table_intern(&tree->nodes, added, sizeof added->id, &node));
    TRY(vec_append(&tree->samples, chunk->samples.items, chunk->samples.count));
    return vec_append(&tree->deltas, chunk->deltas.items, chunk->deltas.count);
}

static pconv_error *add_slice(struct reading *reading, const struct trace_event *event)
{
    struct track *track;
    TRY(track_of(reading, event->pid, event->tid, &track));
    uint64_t time = (uint64_t)event->time;
    struct slice slice = {time, MIN(time + (uint64_t)MAX(event->duration, 0), INT64_MAX)};
    reading->last_time = MAX(reading->last_time, slice.end);
    if (event->phase == 'E') {
        struct slice *begun = track->begun.count
                                  ? &track->slices.items[track->begun.items[--track->begun.count]]
                                  : NULL;
        if (begun)
            begun->end = MAX(begun->start, time);
        return NULL;
    }
    struct line_spec line = {reading->name.size ? text_string(&reading->name) : ANONYMOUS_FUNCTION};
    struct place_spec place = {.kind = event->kind};
    /* py-spy says where a function is. To other writers, "filename" may be a file that was read. */
    if (printed_is_script(text_string(&reading->file)) && reading->line) {
        line.file = reading->file.data;
        line.number = reading->line;
        place.kind = FRAME_INTERPRETER;
    }
    AUTO_FREE char *label = NULL;
    if (event->is_own && !line.file && ends_with(line.function, ")")) {
        TRY_ALLOC(label = strdup(line.function));
        if (label_take_place(label, &place, &line)) {
            place.written = line.function;
            line.function = label;
        }
    }
    TRY(builder_add_named_frame(reading->builder, &place, &line, 1, &slice.frame));
    TRY(event->phase == 'B' ? vec_push(&track->begun, track->slices.count) : NULL);
    return vec_push(&track->slices, slice);
}

static pconv_error *take_event(struct reading *reading, const struct trace_event *event)
{
    const char *name = text_string(&reading->name);
    struct track *track;
    if (event->phase == 'M' && same_text(name, "thread_name")) {
        TRY(track_of(reading, event->pid, event->tid, &track));
        return pool_intern(&reading->builder->profile->strings, text_string(&reading->given_name),
                           &track->name);
    }
    if (same_text(name, "CpuProfile") ? reading->chunk.nodes.count
                                      : event->phase == 'P' && starts_with(name, "Profile"))
        return add_chunk(reading, event);
    if (!event->phase || !strchr("XBE", event->phase))
        return NULL;
    if (event->has_time)
        return add_slice(reading, event);
    json_reject(reading->json);
    return NULL;
}

static void take_category(struct json_stream *json, struct trace_event *event)
{
    const char *category = json_take_text(json);
    event->kind = frame_kind_named(category);
    event->is_own = same_text(category, frame_kind_name(event->kind));
}

static pconv_error *read_event(struct reading *reading)
{
    struct json_stream *json = reading->json;
    struct trace_event event = {.pid = -1, .tid = -1};
    reading->name.size = reading->given_name.size = reading->chunk.samples.count =
        reading->chunk.deltas.count = 0;
    reading->file.size = reading->line = 0;
    reading->chunk.start = 0;
    table_clear(&reading->chunk.nodes);
    JSON_EACH_KEY (key, json) {
        if (same_text(key, "name"))
            json_copy_text(json, &reading->name);
        else if (same_text(key, "ph"))
            event.phase = *json_take_text(json);
        else if (same_text(key, "ts"))
            event.has_time = (event.time = json_take_fixed(json, MICROSECOND_DECIMALS, -1)) >= 0;
        else if (same_text(key, "dur"))
            event.duration = json_take_fixed(json, MICROSECOND_DECIMALS, 0);
        else if (same_text(key, "pid") || same_text(key, "tid") || same_text(key, "id"))
            TRY(take_id(reading, *key == 'p' ? &event.pid : *key == 't' ? &event.tid : &event.id));
        else if (same_text(key, "cat"))
            take_category(json, &event);
        else if (same_text(key, "args"))
            TRY(read_arguments(reading));
        else
            json_skip(json);
    }
    return json_is_sound(json) ? take_event(reading, &event) : NULL;
}

static void read_own_data(struct reading *reading)
{
    struct json_stream *json = reading->json;
    JSON_EACH_KEY (key, json) {
        if (same_text(key, "event") || same_text(key, "unit")) {
            json_copy_text(json, *key == 'e' ? &reading->event : &reading->unit);
        } else if (same_text(key, "timeOrigin")) {
            int64_t origin = json_take_integer(json, 0);
            reading->origin = (uint64_t)MAX(origin, 0);
        } else if (same_text(key, "nanosecondsPerUnit")) {
            json_take_decimal(json, 0, &reading->nanoseconds_per_unit);
        } else {
            bool is_about_times = same_text(key, "hasTimes");
            reading->lacks_times |= is_about_times && json_peek(json) != KIND_TRUE;
            json_skip(json);
        }
    }
}

static pconv_error *read_document(struct reading *reading)
{
    struct json_stream *json = reading->json;
    if (json_peek(json) == KIND_ARRAY) {
        JSON_EACH_ITEM (json)
            TRY(read_event(reading));
        return NULL;
    }
    for (size_t depth = json_enter(json, KIND_OBJECT); depth;) {
        const char *key = json_key(json);
        if (!key)
            depth--;
        else if (same_text(key, "otherData"))
            depth += json_enter(json, KIND_OBJECT);
        else if (same_text(key, "pconv"))
            read_own_data(reading);
        else if (!same_text(key, "traceEvents"))
            json_skip(json);
        else
            JSON_EACH_ITEM (json)
                TRY(read_event(reading));
    }
    return NULL;
}

static pconv_error *add_thread(struct reading *reading, const struct track *track, uint32_t *thread)
{
    /* A trace needs ids, so pconv made some up for an input that had none. */
    bool is_made_up = reading->event.size && !track->name && track->pid == 1 && track->tid == 1;
    struct task_ids ids = {
        is_made_up || track->pid < 0 || track->pid > INT32_MAX ? UNKNOWN : (int32_t)track->pid,
        is_made_up || track->tid < 0 || track->tid > INT32_MAX ? UNKNOWN : (int32_t)track->tid};
    const char *comm = profile_text(reading->builder->profile, track->name);
    return builder_add_thread(
        reading->builder, ids,
        *comm || track->tid >= 0 ? comm : pool_text(&reading->words, (uint32_t)(-1 - track->tid)),
        0, thread);
}

static pconv_error *plan_weighing(struct reading *reading, struct slice_weighing *weighing)
{
    int64_t per_unit = MAX(reading->nanoseconds_per_unit.digits, 1);
    *weighing = (struct slice_weighing){.nanoseconds_per_digit = per_unit,
                                        .has_times = !reading->lacks_times,
                                        .origin = reading->origin};
    for (; weighing->nanoseconds_per_digit % 10 == 0 && weighing->scale < LARGEST_SCALE;
         weighing->scale++)
        weighing->nanoseconds_per_digit /= 10;
    const char *unit = reading->unit.size ? text_string(&reading->unit) : "nanoseconds",
               *name = text_string(&reading->event);
    bool is_plain = !*name || same_text(name, unit_event_name(unit));
    struct event_spec spec = {is_plain ? unit_event_name(unit) : name, unit, .lacks_counts = true,
                              .is_bare_type = is_plain};
    return builder_add_event(reading->builder, &spec, &weighing->event);
}

static pconv_error *read_chrome(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {builder};
    TRY(json_stream_create(input, builder->feedback, &reading.json));
    bool is_bare_array = json_peek(reading.json) == KIND_ARRAY;
    TRY(read_document(&reading));
    TRY(json_stream_finish(reading.json, "JSON whose slices have times from 0 up", is_bare_array));
    struct slice_weighing weighing = {NO_ID};
    uint32_t thread;
    VEC_EACH (track, &reading.tracks) {
        VEC_EACH (unended, &track->begun)
            track->slices.items[*unended].end = reading.last_time;
        if (track->slices.count && weighing.event == NO_ID)
            TRY(plan_weighing(&reading, &weighing));
        TRY(add_thread(&reading, track, &thread));
        TRY(track_add_samples(track, builder, thread, &weighing));
    }
    VEC_EACH (sampling, &reading.samplings) {
        struct track *track;
        TRY(track_of(&reading, sampling->pid, sampling->tid, &track));
        TRY(add_thread(&reading, track, &thread));
        TRY(v8_tree_add_samples(&sampling->tree, builder, thread, input->name));
    }
    return NULL;
}

static bool recognize(const uint8_t *head, size_t size)
{
    return json_head_has_outer_key(head, size, "traceEvents") ||
           (json_head_has_outer_key(head, size, "ph") &&
            (json_head_has_outer_key(head, size, "ts") ||
             json_head_has_outer_key(head, size, "pid")));
}

const pconv_format chrome_format = {
    .size = sizeof(pconv_format),
    .name = "chrome",
    .description = "Chrome's trace JSON, for Perfetto and the Performance panel",
    .recognize = recognize,
    .read = read_chrome,
    .write = chrome_write,
    .suffixes = {".json"},
    .traits = PCONV_FORMAT_TIMELINE | PCONV_FORMAT_ONE_EVENT,
};
