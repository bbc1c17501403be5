#include "formats/chrome/times.h"
#include "formats/chrome/trace.h"
#include "formats/common/labelled_name.h"
#include "formats/common/symbol_text.h"

struct trace_event {
    char phase;
    int64_t pid, tid, id, cpu;
    int64_t time, duration; /* negative if there is none */
    int64_t node;           /* of its stack, or NO_NODE */
    struct decimal weight;
    enum frame_kind kind;
    bool is_own;      /* its category is a kind of frame, as in the traces that pconv writes */
    bool has_average; /* as clang's sums have */
};

struct reading {
    struct trace *trace;
    pconv_builder *builder;
    struct json_stream *json;
    /* Of the event that is being read. */
    struct v8_tree data;
    struct text name, given_name, file;
    uint32_t line;
    VEC(uint32_t) stack; /* words, root first */
};

static void reading_deinit(struct reading *reading)
{
    json_stream_destroy(&reading->json);
    v8_tree_deinit(&reading->data);
    free(reading->name.data);
    free(reading->given_name.data);
    free(reading->file.data);
    free(reading->stack.items);
}

void trace_deinit(struct trace *trace)
{
    VEC_EACH (track, &trace->tracks) {
        free(track->slices.items);
        free(track->edges.items);
    }
    table_deinit(&trace->tracks);
    trace_profiles_deinit(&trace->profiles);
    free(trace->samples.items);
    v8_tree_deinit(&trace->stack_frames);
    pool_deinit(&trace->words);
    free(trace->event.data);
    free(trace->unit.data);
}

pconv_error *trace_track(struct trace *trace, int64_t pid, int64_t tid, struct track **track)
{
    struct track fresh = {pid, tid};
    uint32_t at;
    TRY(table_intern(&trace->tracks, &fresh, &at));
    *track = &trace->tracks.items[at];
    return NULL;
}

/* Some writers use words for ids. Those become negative numbers. */
static pconv_error *take_id(struct reading *reading, int64_t *id)
{
    const char *text = json_take_text(reading->json);
    uint32_t word;
    if (decimal_parse_fixed(text, strlen(text), 0, id) && *id >= 0)
        return NULL;
    TRY(pool_intern(&reading->trace->words, text, &word));
    *id = -1 - (int64_t)word;
    return NULL;
}

/* Turns a node's id, a word or a number, into a number. Words become odd, and numbers even. */
static pconv_error *take_node_id(struct reading *reading, const char *text, int64_t *id)
{
    if (decimal_parse_fixed(text, strlen(text), 0, id) && *id >= 0 && *id <= UINT32_MAX) {
        *id *= 2;
        return NULL;
    }
    uint32_t word;
    TRY(pool_intern(&reading->trace->words, text, &word));
    *id = 2 * (int64_t)word + 1;
    return NULL;
}

static pconv_error *read_arguments(struct reading *reading, struct trace_event *event)
{
    JSON_EACH_KEY (key, reading->json) {
        event->has_average |= same_text(key, "avg ms");
        if (same_text(key, "name"))
            json_copy_text(reading->json, &reading->given_name);
        else if (same_text(key, "filename"))
            json_copy_text(reading->json, &reading->file);
        else if (same_text(key, "line"))
            reading->line = (uint32_t)json_take_integer(reading->json, 0);
        else if (same_text(key, "data"))
            TRY(v8_tree_read(&reading->data, reading->builder, reading->json));
        else
            json_skip(reading->json);
    }
    return NULL;
}

static pconv_error *add_piece(struct reading *reading, const struct trace_event *event,
                              enum piece_kind kind)
{
    TRY(vec_push(&reading->trace->profiles.pieces,
                 (struct profile_piece){(uint64_t)MAX(event->time, 0), event->pid, event->tid,
                                        event->id, kind, reading->data}));
    reading->data = (struct v8_tree){0};
    return NULL;
}

static pconv_error *add_slice_frame(struct reading *reading, const struct trace_event *event,
                                    uint32_t *frame)
{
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
    return builder_add_named_frame(reading->builder, &place, &line, 1, frame);
}

static pconv_error *add_slice(struct reading *reading, const struct trace_event *event)
{
    struct trace *trace = reading->trace;
    struct track *track;
    TRY(trace_track(trace, event->pid, event->tid, &track));
    uint64_t time = (uint64_t)event->time;
    struct slice slice = {time, UNENDED};
    /* Chrome leaves the duration out of an X event that had not ended. */
    if (event->phase == 'X' && event->duration >= 0)
        slice.end = MIN(time + (uint64_t)event->duration, INT64_MAX);
    trace->last_time = MAX(trace->last_time, slice.end == UNENDED ? time : slice.end);
    if (event->phase != 'X') {
        struct edge edge = {time,
                            .slice = event->phase == 'B' ? (uint32_t)track->slices.count : NO_ID};
        TRY(pool_intern(&trace->words, text_string(&reading->name), &edge.name));
        TRY(vec_push(&track->edges, edge));
    }
    if (event->phase == 'E')
        return NULL;
    TRY(add_slice_frame(reading, event, &slice.frame));
    return vec_push(&track->slices, slice);
}

static pconv_error *add_stack_frame(struct reading *reading, const char *name, struct v8_node node)
{
    struct line_spec line = {*name ? name : ANONYMOUS_FUNCTION};
    node.is_listed = true;
    TRY(builder_add_named_frame(reading->builder, &(struct place_spec){0}, &line, 1, &node.frame));
    return v8_tree_add_node(&reading->trace->stack_frames, node);
}

static pconv_error *add_sample(struct reading *reading, const struct trace_event *event)
{
    struct trace *trace = reading->trace;
    struct trace_sample sample = {
        event->time < 0 ? NO_TIME : (uint64_t)event->time,
        reading->stack.count ? NO_NODE : event->node, event->weight,
        .cpu = event->cpu < 0 || event->cpu > INT32_MAX ? UNKNOWN : (int32_t)event->cpu};
    /* A stack that is spelt out gets nodes with negative ids, which no other has. */
    VEC_EACH (word, &reading->stack) {
        struct v8_node node = {-1 - (int64_t)trace->stack_frames.nodes.count, sample.node};
        TRY(add_stack_frame(reading, pool_text(&trace->words, *word), node));
        sample.node = node.id;
    }
    struct track *track;
    TRY(trace_track(trace, event->pid, event->tid, &track));
    sample.track = (uint32_t)(track - trace->tracks.items);
    TRY(pool_intern(&trace->words, text_string(&reading->name), &sample.name));
    return vec_push(&trace->samples, sample);
}

static enum passed_kind kind_of_phase(char phase)
{
    static const char *const phases[PASSED_KINDS] = {[PASSED_ASYNC] = "benSTpF",
                                                     [PASSED_INSTANT] = "iIR",
                                                     [PASSED_FLOW] = "stf",
                                                     [PASSED_COUNTER] = "C"};
    for (enum passed_kind kind = 0; phase && kind < PASSED_KINDS; kind++)
        if (phases[kind] && strchr(phases[kind], phase))
            return kind;
    return PASSED_OTHER;
}

static pconv_error *take_event(struct reading *reading, const struct trace_event *event)
{
    const char *name = text_string(&reading->name);
    struct track *track;
    if (event->phase == 'M' && same_text(name, "thread_name")) {
        TRY(trace_track(reading->trace, event->pid, event->tid, &track));
        return pool_intern(&reading->trace->words, text_string(&reading->given_name), &track->name);
    }
    if (event->phase == 'M')
        return NULL;
    if (same_text(name, "CpuProfile") && reading->data.nodes.count)
        return add_piece(reading, event, PIECE_WHOLE);
    if (event->phase == 'P' && same_text(name, "Profile"))
        return add_piece(reading, event, PIECE_START);
    if (event->phase == 'P' && same_text(name, "ProfileChunk"))
        return add_piece(reading, event, PIECE_CHUNK);
    if (event->phase == 'P' && (event->node != NO_NODE || reading->stack.count))
        return add_sample(reading, event);
    /* clang sums up each kind of slice once more, on a track of its own. */
    if (event->has_average && starts_with(name, "Total "))
        reading->trace->passed[PASSED_TOTAL]++;
    else if (!event->phase || !strchr("XBE", event->phase))
        reading->trace->passed[kind_of_phase(event->phase)]++;
    else if (event->time < 0)
        json_reject(reading->json);
    else
        return add_slice(reading, event);
    return NULL;
}

static void take_category(struct json_stream *json, struct trace_event *event)
{
    const char *category = json_take_text(json);
    event->kind = frame_kind_named(category);
    event->is_own = same_text(category, frame_kind_name(event->kind));
}

/* The keys that only a sample needs. */
static pconv_error *read_sample_key(struct reading *reading, const char *key,
                                    struct trace_event *event)
{
    struct json_stream *json = reading->json;
    if (same_text(key, "sf"))
        return take_node_id(reading, json_take_text(json), &event->node);
    if (same_text(key, "weight")) {
        if (!json_take_decimal(json, LARGEST_SCALE, &event->weight))
            event->weight = (struct decimal){1};
    } else if (same_text(key, "cpu")) {
        event->cpu = json_take_integer(json, UNKNOWN);
    } else if (same_text(key, "stack")) {
        JSON_EACH_ITEM (json) {
            TRY(vec_push(&reading->stack, 0));
            TRY(pool_intern(&reading->trace->words, json_take_text(json),
                            vec_last(&reading->stack)));
        }
    } else {
        json_skip(json);
    }
    return NULL;
}

static pconv_error *read_event_key(struct reading *reading, const char *key,
                                   struct trace_event *event)
{
    struct json_stream *json = reading->json;
    if (same_text(key, "name"))
        json_copy_text(json, &reading->name);
    else if (same_text(key, "ph"))
        event->phase = *json_take_text(json);
    else if (same_text(key, "ts"))
        event->time = json_take_fixed(json, MICROSECOND_DECIMALS, -1);
    else if (same_text(key, "dur"))
        event->duration = json_take_fixed(json, MICROSECOND_DECIMALS, -1);
    else if (same_text(key, "pid") || same_text(key, "tid") || same_text(key, "id"))
        TRY(take_id(reading, *key == 'p' ? &event->pid : *key == 't' ? &event->tid : &event->id));
    else if (same_text(key, "cat"))
        take_category(json, event);
    else if (same_text(key, "args"))
        TRY(read_arguments(reading, event));
    else if (same_text(key, "id2"))
        JSON_EACH_KEY (scope, json)
            TRY(take_id(reading, &event->id));
    else
        TRY(read_sample_key(reading, key, event));
    return NULL;
}

static pconv_error *read_events(struct reading *reading,
                                pconv_error *(*take)(struct reading *, const struct trace_event *))
{
    JSON_EACH_ITEM (reading->json) {
        struct trace_event event = {.pid = -1,
                                    .tid = -1,
                                    .cpu = UNKNOWN,
                                    .time = -1,
                                    .duration = -1,
                                    .node = NO_NODE,
                                    .weight = {1}};
        reading->name.size = reading->given_name.size = reading->stack.count = 0;
        reading->file.size = reading->line = 0;
        v8_tree_clear(&reading->data);
        JSON_EACH_KEY (key, reading->json)
            TRY(read_event_key(reading, key, &event));
        if (json_is_sound(reading->json))
            TRY(take(reading, &event));
    }
    return NULL;
}

static pconv_error *read_stack_frames(struct reading *reading)
{
    struct json_stream *json = reading->json;
    JSON_EACH_KEY (id, json) {
        struct v8_node node = {.parent = NO_NODE};
        TRY(take_node_id(reading, id, &node.id));
        reading->name.size = 0;
        JSON_EACH_KEY (key, json) {
            if (same_text(key, "name"))
                json_copy_text(json, &reading->name);
            else if (same_text(key, "parent") && json_peek(json) != KIND_OTHER)
                TRY(take_node_id(reading, json_take_text(json), &node.parent));
            else
                json_skip(json);
        }
        if (json_is_sound(json))
            TRY(add_stack_frame(reading, text_string(&reading->name), node));
    }
    return NULL;
}

static void read_own_data(struct trace *trace, struct json_stream *json)
{
    JSON_EACH_KEY (key, json) {
        if (same_text(key, "event") || same_text(key, "unit")) {
            json_copy_text(json, *key == 'e' ? &trace->event : &trace->unit);
        } else if (same_text(key, "timeOrigin")) {
            int64_t origin = json_take_integer(json, 0);
            trace->origin = (uint64_t)MAX(origin, 0);
        } else if (same_text(key, "nanosecondsPerUnit")) {
            json_take_decimal(json, 0, &trace->nanoseconds_per_unit);
        } else {
            bool is_about_times = same_text(key, "hasTimes");
            trace->lacks_times |= is_about_times && json_peek(json) != KIND_TRUE;
            json_skip(json);
        }
    }
}

static pconv_error *read_object(struct reading *reading)
{
    struct json_stream *json = reading->json;
    for (size_t depth = json_enter(json, KIND_OBJECT); depth;) {
        const char *key = json_key(json);
        if (!key)
            depth--;
        else if (same_text(key, "otherData"))
            depth += json_enter(json, KIND_OBJECT);
        else if (same_text(key, "pconv"))
            read_own_data(reading->trace, json);
        else if (same_text(key, "traceEvents"))
            TRY(read_events(reading, take_event));
        else if (depth == 1 && same_text(key, "samples"))
            TRY(read_events(reading, add_sample));
        else if (depth == 1 && same_text(key, "stackFrames"))
            TRY(read_stack_frames(reading));
        else
            json_skip(json);
    }
    return NULL;
}

pconv_error *trace_read(struct trace *trace, pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {trace, builder};
    TRY(json_stream_create(input, builder_feedback(builder), &reading.json));
    bool is_bare_array = json_peek(reading.json) == KIND_ARRAY;
    if (is_bare_array)
        TRY(read_events(&reading, take_event));
    else
        TRY(read_object(&reading));
    return json_stream_finish(reading.json, "JSON whose slices have times from 0 up",
                              is_bare_array);
}
