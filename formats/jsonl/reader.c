#include "ingest/reader.h"
#include "base/scan.h"
#include "formats/jsonl/jsonl.h"
#include "io/json_stream.h"
#include "model/image_offsets.h"
#include "model/labels.h"

struct reading {
    pconv_builder *builder;
    struct json_stream *json;
    struct text event, unit, comm, module, build_id, anchor, key;
    struct string_pool names; /* of the chain that is being read */
    VEC(struct line_spec) chain;
    frame_list frames;
    enum frame_kind last_kind;
};

static void reading_deinit(struct reading *reading)
{
    json_stream_destroy(&reading->json);
    struct text *texts[] = {&reading->event,    &reading->unit,   &reading->comm, &reading->module,
                            &reading->build_id, &reading->anchor, &reading->key};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]->data);
    pool_deinit(&reading->names);
    free(reading->chain.items);
    free(reading->frames.items);
}

static pconv_error *take_name(struct reading *reading, const char **name)
{
    uint32_t id;
    TRY(pool_intern(&reading->names, json_take_text(reading->json), &id));
    *name = id ? pool_text(&reading->names, id) : NULL;
    return NULL;
}

static uint64_t take_address(struct json_stream *json)
{
    char *text = (char *)json_take_text(json);
    uint64_t address = 0;
    scan_hex(&text, &address);
    return address;
}

/* Whether the frame says enough about its code for symbols to be checked against it. */
static bool can_be_named(const struct place_spec *place)
{
    if (place->kind != FRAME_KERNEL)
        return place->kind == FRAME_NATIVE && *place->build_id && !place->is_inferred;
    if (same_text(place->module, KERNEL_PATH))
        return *place->anchor || address_is_floating(place->offset);
    return *place->module && place->address != place->offset;
}

static pconv_error *add_unnamed(pconv_builder *builder, const struct place_spec *place,
                                uint32_t *frame)
{
    bool in_kernel = place->kind == FRAME_KERNEL;
    AUTO_FREE struct text path = {0};
    text_format(&path, "%s%s", place->module, place->anchor);
    TRY(text_error(&path));
    struct map_record mapping = {.pid = UNKNOWN,
                                 .in_kernel = in_kernel,
                                 .start = place->address - place->offset,
                                 .size = in_kernel ? FLOATING_SIZE : IMAGE_SIZE,
                                 .path = text_string(&path),
                                 .build_id =
                                     build_id_parse(place->build_id, strlen(place->build_id))};
    if (address_is_floating(place->offset))
        mapping.start = FLOATING_KERNEL;
    else if (*place->anchor)
        mapping.offset = mapping.start;
    else if ((mapping.offset = image_offset_origin(place->offset)))
        mapping.start += mapping.offset;
    return builder_add_mapped_address(builder, &mapping, place->address, place->is_return, frame);
}

static pconv_error *add_frame(struct reading *reading, struct place_spec *place)
{
    pconv_builder *builder = reading->builder;
    place->module = text_string(&reading->module);
    place->build_id = text_string(&reading->build_id);
    place->anchor = "";
    if (place->kind == FRAME_KERNEL && same_text(place->module, KERNEL_PATH))
        place->anchor = reading->anchor.size ? text_string(&reading->anchor)
                                             : implied_anchor(place->address - place->offset);
    /* The first frame of the kernel and of the process are the ones that were running.
     * An inferred frame has its function's start for an address. */
    place->is_return = reading->frames.count && !place->is_inferred &&
                       (place->kind == FRAME_KERNEL) == (reading->last_kind == FRAME_KERNEL);
    reading->last_kind = place->kind;
    TRY(vec_push(&reading->frames, NO_ID));
    uint32_t *frame = vec_last(&reading->frames);
    size_t depth = reading->chain.count;
    reading->chain.count = 0;
    if (depth || !can_be_named(place) || !builder_has_more_symbols(builder))
        return builder_add_named_frame(builder, place, reading->chain.items, depth, frame);
    return add_unnamed(builder, place, frame);
}

static pconv_error *read_frame(struct reading *reading)
{
    struct json_stream *json = reading->json;
    struct place_spec place = {0};
    struct line_spec line = {0};
    reading->module.size = reading->build_id.size = reading->anchor.size = 0;
    JSON_EACH_KEY (key, json) {
        if (same_text(key, "function") || same_text(key, "file")) {
            TRY(take_name(reading, key[1] == 'u' ? &line.function : &line.file));
        } else if (same_text(key, "function_file")) {
            TRY(take_name(reading, &line.home));
            line.home = line.home ? line.home : "";
        } else if (same_text(key, "line") || same_text(key, "function_line")) {
            uint32_t *field = *key == 'l' ? &line.number : &line.start_line;
            *field = (uint32_t)json_take_integer(json, 0);
        } else if (same_text(key, "column") || same_text(key, "function_column")) {
            uint32_t *field = *key == 'c' ? &line.column : &line.start_column;
            *field = (uint32_t)json_take_integer(json, 0);
        } else if (same_text(key, "address") || same_text(key, "offset")) {
            uint64_t *field = *key == 'a' ? &place.address : &place.offset;
            *field = take_address(json);
        } else if (same_text(key, "function_offset")) {
            place.function_offset = take_address(json);
        } else if (same_text(key, "module") || same_text(key, "build_id")) {
            json_copy_text(json, *key == 'm' ? &reading->module : &reading->build_id);
        } else if (same_text(key, "anchor")) {
            json_copy_text(json, &reading->anchor);
        } else if (same_text(key, "kind")) {
            place.kind = frame_kind_named(json_take_text(json));
        } else if (same_text(key, "inlined") || same_text(key, "inferred")) {
            bool *flag = same_text(key, "inlined") ? &place.is_inlined : &place.is_inferred;
            *flag = json_peek(json) == KIND_TRUE;
            json_skip(json);
        } else {
            json_skip(json);
        }
    }
    if (!line.home && line.number)
        line.home = line.file;
    if (line.function)
        TRY(vec_push(&reading->chain, line));
    return place.is_inlined && place.address && json_peek(json) != KIND_END
               ? NULL
               : add_frame(reading, &place);
}

static pconv_error *read_label_value(struct reading *reading, uint32_t *labels)
{
    pconv_builder *builder = reading->builder;
    bool is_number = json_peek(reading->json) == KIND_NUMBER;
    const char *key = text_string(&reading->key), *text = json_take_text(reading->json);
    int64_t number;
    if (is_number && !strpbrk(text, ".eE") && decimal_parse_fixed(text, strlen(text), 0, &number))
        return builder_add_label(builder, &(struct label_spec){key, .number = number}, labels);
    return builder_add_label(builder, &(struct label_spec){key, text}, labels);
}

static pconv_error *read_labels(struct reading *reading, uint32_t *labels)
{
    JSON_EACH_KEY (key, reading->json) {
        reading->key.size = 0;
        text_add(&reading->key, key);
        if (json_peek(reading->json) != KIND_ARRAY)
            TRY(read_label_value(reading, labels));
        else
            JSON_EACH_ITEM (reading->json)
                TRY(read_label_value(reading, labels));
    }
    return text_error(&reading->key);
}

static pconv_error *find_event(struct reading *reading, uint32_t *event)
{
    struct event_spec spec = {text_string(&reading->event),
                              reading->unit.size ? text_string(&reading->unit) : "count",
                              .may_repeat = true};
    if ((spec.is_base =
             ends_with(spec.name, BASE_EVENT_SUFFIX) && !builder_is_compared(reading->builder)))
        reading->event.data[reading->event.size - strlen(BASE_EVENT_SUFFIX)] = '\0';
    spec.is_cpu_time = event_name_is_cpu_time(spec.name, spec.unit);
    spec.lacks_counts = spec.is_bare_type = same_text(spec.name, "samples");
    return builder_add_event(reading->builder, &spec, event);
}

static int32_t take_id(struct json_stream *json)
{
    int64_t id = json_take_integer(json, UNKNOWN);
    return id < 0 || id > INT32_MAX ? UNKNOWN : (int32_t)id;
}

static pconv_error *read_sample(struct reading *reading)
{
    struct json_stream *json = reading->json;
    struct task_ids ids = {UNKNOWN, UNKNOWN};
    struct decimal weight = {0};
    int64_t count = 1, time = -1;
    int32_t cpu = UNKNOWN;
    uint32_t labels = 0, thread, event;
    bool has_weight = false, has_frames = false;
    reading->event.size = reading->unit.size = reading->comm.size = reading->frames.count =
        reading->chain.count = 0;
    JSON_EACH_KEY (key, json) {
        if (same_text(key, "frames")) {
            has_frames = json_peek(json) == KIND_ARRAY;
            JSON_EACH_ITEM (json)
                TRY(read_frame(reading));
        } else if (same_text(key, "event") || same_text(key, "unit") || same_text(key, "comm")) {
            json_copy_text(json, *key == 'e'   ? &reading->event
                                 : *key == 'u' ? &reading->unit
                                               : &reading->comm);
        } else if (same_text(key, "pid") || same_text(key, "tid") || same_text(key, "cpu")) {
            int32_t *field = *key == 'p' ? &ids.pid : *key == 't' ? &ids.tid : &cpu;
            *field = take_id(json);
        } else if (same_text(key, "count") || same_text(key, "time")) {
            int64_t *field = *key == 'c' ? &count : &time;
            *field = json_take_integer(json, *field);
        } else if (same_text(key, "weight")) {
            has_weight = json_take_decimal(json, LARGEST_SCALE, &weight);
        } else if (same_text(key, "labels")) {
            TRY(read_labels(reading, &labels));
        } else {
            json_skip(json);
        }
    }
    if (!json_is_sound(json) || !has_weight || !has_frames || !reading->event.size) {
        json_reject(json);
        return NULL;
    }
    TRY(find_event(reading, &event));
    TRY(builder_add_thread(reading->builder, ids, text_string(&reading->comm), labels, &thread));
    uint32_t stack;
    TRY(builder_add_stack(reading->builder, &reading->frames, &stack));
    struct sample_spec sample = plain_sample(stack, thread, event, weight);
    sample.count = count;
    sample.cpu = cpu;
    sample.time = time < 0 ? NO_TIME : (uint64_t)time;
    return builder_add_sample(reading->builder, sample);
}

static pconv_error *read_jsonl(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {builder};
    TRY(json_stream_create(input, builder_feedback(builder), &reading.json));
    while (json_next_document(reading.json)) {
        if (json_peek(reading.json) != KIND_ARRAY)
            TRY(read_sample(&reading));
        else /* as jq -s leaves them */
            JSON_EACH_ITEM (reading.json)
                TRY(read_sample(&reading));
    }
    return json_stream_finish(reading.json, "a sample with an event, a weight and frames", false);
}

static bool recognize(const uint8_t *head, size_t size)
{
    /* In a file with sorted keys the weight comes last, perhaps beyond the head. */
    return json_head_has_outer_key(head, size, "event") &&
           json_head_has_outer_key(head, size, "frames") &&
           (json_head_has_outer_key(head, size, "weight") ||
            (size == HEAD_SIZE && !memchr(head, '\n', size)));
}

const pconv_format jsonl_format = {
    .size = sizeof(pconv_format),
    .name = "jsonl",
    .description = "JSON Lines: a line for each sample, in time order",
    .recognize = recognize,
    .read = read_jsonl,
    .write = jsonl_write,
    .suffixes = {".jsonl"},
    .traits = PCONV_FORMAT_TIMELINE,
};
