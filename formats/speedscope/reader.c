#include "ingest/reader.h"
#include "formats/common/symbol_text.h"
#include "formats/speedscope/speedscope.h"
#include "io/json_stream.h"
#include "model/labels.h"
#include "model/quantity.h"

#include <inttypes.h>

/* A profile's keys may come in any order, so its samples wait for its unit and its name. */
struct stretch {
    uint32_t stack;
    struct decimal start; /* in an evented profile */
    struct decimal weight;
};

struct reading {
    pconv_builder *builder;
    struct json_stream *json;
    frame_list shared, open, stack;
    bool has_shared;
    VEC(struct stretch) stretches;
    size_t weights;
    struct text name, file, unit, own_unit, event, comm;
    uint64_t faults;
};

static void reading_deinit(struct reading *reading)
{
    json_stream_destroy(&reading->json);
    void *blocks[] = {reading->shared.items,    reading->open.items,    reading->stack.items,
                      reading->stretches.items, reading->name.data,     reading->file.data,
                      reading->unit.data,       reading->own_unit.data, reading->event.data,
                      reading->comm.data};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

static pconv_error *read_frame(struct reading *reading)
{
    struct json_stream *json = reading->json;
    struct place_spec place = {0};
    struct line_spec line = {0};
    reading->name.size = reading->file.size = 0;
    JSON_EACH_KEY (key, json) {
        if (same_text(key, "name") || same_text(key, "file"))
            json_copy_text(json, *key == 'n' ? &reading->name : &reading->file);
        else if (same_text(key, "line"))
            line.number = (uint32_t)json_take_integer(json, 0);
        else if (same_text(key, "col"))
            line.column = (uint32_t)json_take_integer(json, 0);
        else if (same_text(key, "kind"))
            place.kind = frame_kind_named(json_take_text(json));
        else
            json_skip(json);
    }
    line.function = reading->name.size ? text_string(&reading->name) : ANONYMOUS_FUNCTION;
    line.file = text_string(&reading->file);
    if (place.kind == FRAME_NATIVE && printed_is_script(line.file))
        place.kind = FRAME_INTERPRETER;
    line.start_line = reading->name.size ? 0 : line.number;
    TRY(vec_push(&reading->shared, NO_ID));
    return builder_add_named_frame(reading->builder, &place, &line, 1, vec_last(&reading->shared));
}

static pconv_error *read_shared(struct reading *reading)
{
    reading->has_shared = true;
    JSON_EACH_KEY (key, reading->json) {
        if (!same_text(key, "frames"))
            json_skip(reading->json);
        else
            JSON_EACH_ITEM (reading->json)
                TRY(read_frame(reading));
    }
    return NULL;
}

static pconv_error *open_frame(struct reading *reading, int64_t index)
{
    uint32_t frame = (uint64_t)index < reading->shared.count ? reading->shared.items[index] : NO_ID;
    if (frame == NO_ID) {
        reading->faults++;
        TRY(builder_add_named_frame(reading->builder, &(struct place_spec){0}, NULL, 0, &frame));
    }
    TRY(stack_check_depth(reading->open.count + 1));
    return vec_push(&reading->open, frame);
}

static void close_frame(struct reading *reading, int64_t index)
{
    reading->faults += !reading->open.count || (uint64_t)index >= reading->shared.count ||
                       reading->shared.items[index] != *vec_last(&reading->open);
    reading->open.count -= reading->open.count > 0;
}

static pconv_error *intern_open_frames(struct reading *reading, uint32_t *stack)
{
    reading->stack.count = 0;
    TRY(vec_append(&reading->stack, reading->open.items, reading->open.count));
    frames_reverse(reading->stack.items, reading->stack.count);
    return builder_add_stack(reading->builder, &reading->stack, stack);
}

static pconv_error *stretch_at(struct reading *reading, size_t index, struct stretch **stretch)
{
    if (index == reading->stretches.count)
        TRY(vec_push(&reading->stretches, (struct stretch){NO_ID, {-1}, {1}}));
    *stretch = &reading->stretches.items[index];
    return NULL;
}

static pconv_error *read_samples(struct reading *reading)
{
    size_t count = 0;
    JSON_EACH_ITEM (reading->json) {
        struct stretch *stretch;
        reading->open.count = 0;
        JSON_EACH_ITEM (reading->json)
            TRY(open_frame(reading, json_take_integer(reading->json, -1)));
        TRY(stretch_at(reading, count++, &stretch));
        TRY(intern_open_frames(reading, &stretch->stack));
    }
    return NULL;
}

static pconv_error *read_weights(struct reading *reading)
{
    JSON_EACH_ITEM (reading->json) {
        struct stretch *stretch;
        TRY(stretch_at(reading, reading->weights, &stretch));
        if (json_take_decimal(reading->json, LARGEST_SCALE, &stretch->weight) ||
            json_is_sound(reading->json))
            reading->weights++;
    }
    return NULL;
}

/* The frames that are open between two events get the time between them. */
static pconv_error *read_events(struct reading *reading)
{
    const unsigned decimals = 6;
    struct json_stream *json = reading->json;
    struct decimal previous = {0};
    reading->open.count = 0;
    JSON_EACH_ITEM (json) {
        struct decimal at = previous, lasted;
        int64_t frame = -1;
        bool opens = false;
        JSON_EACH_KEY (key, json) {
            if (same_text(key, "at"))
                json_take_decimal(json, decimals, &at);
            else if (same_text(key, "frame"))
                frame = json_take_integer(json, -1);
            else if (same_text(key, "type"))
                opens = same_text(json_take_text(json), "O");
            else
                json_skip(json);
        }
        bool moves_on = decimal_subtract(at, previous, &lasted) && lasted.digits >= 0;
        reading->faults += reading->open.count && !moves_on;
        if (reading->open.count && moves_on && lasted.digits) {
            TRY(vec_push(&reading->stretches, (struct stretch){NO_ID, previous, lasted}));
            TRY(intern_open_frames(reading, &vec_last(&reading->stretches)->stack));
            reading->weights++;
        }
        previous = moves_on || !reading->open.count ? at : previous;
        if (opens)
            TRY(open_frame(reading, frame));
        else if (json_is_sound(json))
            close_frame(reading, frame);
    }
    reading->faults += json_is_sound(json) ? reading->open.count : 0;
    return NULL;
}

static pconv_error *add_stretches(struct reading *reading, struct task_ids ids)
{
    pconv_builder *builder = reading->builder;
    const char *unit = text_string(reading->own_unit.size ? &reading->own_unit : &reading->unit),
               *name = text_string(&reading->event);
    uint32_t event, thread, labels = 0;
    /* Another tool's name for a profile may be a thread's, a file's or a sentence. */
    if (!*name && reading->name.size)
        TRY(builder_add_label(builder, &(struct label_spec){"profile", text_string(&reading->name)},
                              &labels));
    TRY(builder_add_text_event(
        builder, *name && !same_text(name, unit_event_name(unit_named(unit))) ? name : NULL, unit,
        &event));
    TRY(builder_add_thread(builder, ids, text_string(&reading->comm), labels, &thread));
    for (size_t i = 0; i < reading->stretches.count; i++) {
        const struct stretch *stretch = &reading->stretches.items[i];
        reading->faults += stretch->stack == NO_ID || i >= reading->weights;
        if (stretch->stack == NO_ID || i >= reading->weights)
            continue;
        struct sample_spec sample = plain_sample(stretch->stack, thread, event, stretch->weight);
        double end = (decimal_value(stretch->start) + decimal_value(stretch->weight)) *
                     unit_nanoseconds(unit);
        if (stretch->start.digits >= 0 && end > 0 && end < 0x1p63)
            sample.time = (uint64_t)(end + 0.5);
        TRY(builder_add_sample(builder, sample));
    }
    return NULL;
}

static pconv_error *read_profile(struct reading *reading)
{
    struct json_stream *json = reading->json;
    struct task_ids ids = {UNKNOWN, UNKNOWN};
    const struct {
        const char *key;
        struct text *text;
    } texts[] = {{"name", &reading->name},
                 {"unit", &reading->unit},
                 {"weightUnit", &reading->own_unit},
                 {"event", &reading->event},
                 {"comm", &reading->comm}};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        texts[i].text->size = 0;
    reading->stretches.count = reading->weights = 0;
    JSON_EACH_KEY (key, json) {
        size_t known = 0;
        while (known < COUNT_OF(texts) && !same_text(key, texts[known].key))
            known++;
        if (known < COUNT_OF(texts))
            json_copy_text(json, texts[known].text);
        else if (same_text(key, "samples"))
            TRY(read_samples(reading));
        else if (same_text(key, "weights"))
            TRY(read_weights(reading));
        else if (same_text(key, "events"))
            TRY(read_events(reading));
        else if (same_text(key, "pid"))
            ids.pid = (int32_t)json_take_integer(json, UNKNOWN);
        else if (same_text(key, "tid"))
            ids.tid = (int32_t)json_take_integer(json, UNKNOWN);
        else
            json_skip(json);
    }
    return add_stretches(reading, ids);
}

/* Sets *is_done unless the frames came after the profiles, which then need a second pass. */
static pconv_error *read_document(struct reading *reading, const pconv_input *input,
                                  bool is_last_pass, bool *is_done)
{
    json_stream_destroy(&reading->json);
    TRY(json_stream_create(input, builder_feedback(reading->builder), &reading->json));
    JSON_EACH_KEY (key, reading->json) {
        if (same_text(key, "shared") && !is_last_pass) {
            TRY(read_shared(reading));
        } else if (same_text(key, "profiles") && (reading->has_shared || is_last_pass)) {
            *is_done = true;
            JSON_EACH_ITEM (reading->json)
                TRY(read_profile(reading));
        } else {
            json_skip(reading->json);
        }
    }
    return json_stream_take_error(reading->json);
}

static pconv_error *read_speedscope(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {builder};
    bool is_done = false;
    TRY(read_document(&reading, input, false, &is_done));
    if (!is_done)
        TRY(read_document(&reading, input, true, &is_done));
    TRY(json_stream_finish(reading.json, "JSON", false));
    if (json_is_sound(reading.json) && (!reading.has_shared || !is_done))
        return error_new(PCONV_ERROR_INPUT, "%s: the JSON lacks speedscope's \"%s\"", input->name,
                         is_done ? "shared" : "profiles");
    if (!reading.faults)
        return NULL;
    return feedback_damage(
        builder_feedback(builder),
        "%s: in %" PRIu64
        " places a frame is not listed, a weight or a sample is missing, or events are out of order or unpaired",
        input->name, reading.faults);
}

/* Either of the two parts may be longer than the head. */
static bool recognize(const uint8_t *head, size_t size)
{
    if (json_head_has_pair(head, size, "$schema", "\"https://www.speedscope.app/"))
        return json_head_has_outer_key(head, size, "$schema");
    if (json_head_has_outer_key(head, size, "shared") &&
        json_head_has_pair(head, size, "frames", "[") &&
        (json_head_has_pair(head, size, "profiles", "[") ||
         json_head_has_pair(head, size, "frames", "[{\"")))
        return !json_head_has_key(head, size, "frameTable");
    return json_head_has_outer_key(head, size, "profiles") &&
           json_head_has_pair(head, size, "profiles", "[{") &&
           (json_head_has_pair(head, size, "type", "\"sampled\"") ||
            json_head_has_pair(head, size, "type", "\"evented\"") ||
            json_head_has_pair(head, size, "type", "\"O\"") ||
            json_head_has_pair(head, size, "samples", "[[") ||
            json_head_has_pair(head, size, "weights", "[#"));
}

const pconv_format speedscope_format = {
    .size = sizeof(pconv_format),
    .name = "speedscope",
    .description = "speedscope's JSON, a profile for each thread",
    .recognize = recognize,
    .read = read_speedscope,
    .write = speedscope_write,
    .suffixes = {".speedscope.json", ".speedscope"},
    .traits = PCONV_FORMAT_TIMELINE | PCONV_FORMAT_ONE_EVENT | FORMAT_REPEATS_STACKS,
};
