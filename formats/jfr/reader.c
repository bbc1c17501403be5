/*
 * A recording of the Java Flight Recorder is a row of chunks that each stand alone. A chunk is a
 * header and a row of events. Its types and constants are events too, and may come last, so it is
 * read twice: once for those, and once for its samples.
 */
#include "base/sort.h"
#include "formats/format.h"
#include "formats/jfr/encoding.h"
#include "formats/jfr/samples.h"
#include "io/file_window.h"
#include "io/size_limits.h"

#include <inttypes.h>

#define MAGIC "FLR"
#define HEADER_SIZE 68
#define LONGEST_EVENT_HEAD 18

enum {
    TYPE_METADATA,
    TYPE_CHECKPOINT
};

struct reading {
    pconv_builder *builder;
    struct window window;
    struct jfr_settings settings;
    uint64_t damage_at; /* the first; 0 if there is none */
    uint64_t without_stack;
    bool is_cut, has_cut_stacks;
};

/* Its places count from the start of the file. */
struct jfr_chunk {
    uint64_t start, end, metadata_at, last_checkpoint_at;
    struct jfr_clock clock;
    struct jfr_values values;
};

struct raw_event {
    uint64_t start, end; /* the end is 0 if no whole event starts there */
    uint64_t type_id;
    size_t head_size;
};

static void reading_deinit(struct reading *reading)
{
    window_deinit(&reading->window);
    free(reading->settings.periods.items);
}

static void jfr_chunk_deinit(struct jfr_chunk *chunk)
{
    jfr_values_deinit(&chunk->values);
}

static bool recognize_jfr(const uint8_t *head, size_t size)
{
    return size > sizeof MAGIC && memcmp(head, MAGIC, sizeof MAGIC) == 0;
}

static void note_damage(struct reading *reading, uint64_t at)
{
    reading->damage_at = reading->damage_at ? MIN(reading->damage_at, at) : at;
}

static pconv_error *find_event(struct reading *reading, const struct jfr_chunk *chunk, uint64_t at,
                               struct raw_event *event)
{
    *event = (struct raw_event){at};
    if (at < chunk->start + HEADER_SIZE || at >= chunk->end)
        return NULL;
    const uint8_t *bytes;
    size_t room = (size_t)MIN(LONGEST_EVENT_HEAD, chunk->end - at);
    TRY(window_get(&reading->window, at, room, &bytes));
    struct cursor head = cursor_over(bytes, room, false);
    uint64_t size = jfr_number(&head);
    event->type_id = jfr_number(&head);
    event->head_size = room - head.left;
    event->end =
        !head.overrun && size >= event->head_size && size <= chunk->end - at ? at + size : 0;
    return NULL;
}

/* Moves on to the next event. After damage, the last checkpoint is the only known place to go on.
 */
static pconv_error *next_event(struct reading *reading, const struct jfr_chunk *chunk,
                               struct raw_event *event)
{
    TRY(find_event(reading, chunk, event->end ? event->end : chunk->start + HEADER_SIZE, event));
    if (event->end || event->start >= chunk->end)
        return NULL;
    note_damage(reading, event->start);
    return chunk->last_checkpoint_at > event->start
               ? find_event(reading, chunk, chunk->last_checkpoint_at, event)
               : NULL;
}

static pconv_error *get_body(struct reading *reading, const struct raw_event *event,
                             struct cursor *body)
{
    uint64_t size = event->end - event->start;
    const uint8_t *bytes;
    if (size > LONGEST_NAME)
        TRY(check_memory_limit(reading->window.name, "an event", size));
    TRY(window_get(&reading->window, event->start, (size_t)size, &bytes));
    *body = cursor_over(bytes + event->head_size, (size_t)size - event->head_size, false);
    return NULL;
}

/* A chunk that is cut may lack the metadata that its header points to, and have an earlier one. */
static pconv_error *read_types(struct reading *reading, struct jfr_chunk *chunk)
{
    struct raw_event metadata, event = {0};
    struct cursor body = {.overrun = true};
    TRY(find_event(reading, chunk, chunk->metadata_at, &metadata));
    for (bool searches = !metadata.end || metadata.type_id != TYPE_METADATA; searches;
         searches = event.end) {
        TRY(next_event(reading, chunk, &event));
        metadata = event.end && event.type_id == TYPE_METADATA ? event : metadata;
    }
    if (metadata.end && metadata.type_id == TYPE_METADATA) {
        TRY(get_body(reading, &metadata, &body));
        TRY(jfr_types_read(&chunk->values.types, &body));
    }
    if (body.overrun) {
        note_damage(reading, metadata.end ? metadata.start : chunk->start + HEADER_SIZE);
        table_clear(&chunk->values.types.list);
    }
    return NULL;
}

static pconv_error *read_settings(struct reading *reading, const struct jfr_chunk *chunk,
                                  const struct raw_event *events, size_t count)
{
    struct jfr_settings *settings = &reading->settings;
    /* A chunk that repeats no settings keeps the last period. */
    struct jfr_period last = {0, jfr_period_at(settings, UINT64_MAX)};
    settings->periods.count = 0;
    for (size_t i = 0; i < count; i++) {
        struct cursor body;
        struct jfr_record record;
        TRY(get_body(reading, &events[i], &body));
        jfr_take_record(&chunk->values, jfr_type_of(&chunk->values.types, events[i].type_id), &body,
                        &record);
        TRY(jfr_settings_note(settings, &chunk->values, &record));
    }
    if (!settings->periods.count)
        TRY(vec_push(&settings->periods, last));
    return vec_sort_by_key(&settings->periods);
}

static pconv_error *read_constants_and_settings(struct reading *reading, struct jfr_chunk *chunk)
{
    AUTO_FREE VEC(struct raw_event) settings = {0};
    AUTO_FREE bool *is_setting = calloc(chunk->values.types.list.count, sizeof *is_setting);
    TRY_ALLOC(is_setting);
    VEC_EACH (type, &chunk->values.types.list)
        is_setting[type - chunk->values.types.list.items] = jfr_is_setting(type);
    for (struct raw_event event = {0};;) {
        TRY(next_event(reading, chunk, &event));
        if (!event.end)
            return read_settings(reading, chunk, settings.items, settings.count);
        const struct jfr_type *type = jfr_type_of(&chunk->values.types, event.type_id);
        struct cursor body = {0};
        if (event.type_id == TYPE_CHECKPOINT) {
            TRY(get_body(reading, &event, &body));
            TRY(jfr_add_constants(&chunk->values, &body));
        } else if (type && is_setting[type - chunk->values.types.list.items]) {
            TRY(vec_push(&settings, event));
        }
        if (body.overrun)
            note_damage(reading, event.start);
    }
}

static pconv_error *read_samples(struct reading *reading, const struct jfr_chunk *chunk)
{
    SCOPED(jfr_samples_deinit)
    struct jfr_samples samples = {
        &reading->settings, chunk->clock, {reading->builder, &chunk->values}};
    struct raw_event event = {0};
    for (uint64_t number = 0;; number++) {
        TRY(next_event(reading, chunk, &event));
        if (!event.end)
            break;
        if (number % 65536 == 0)
            TRY(feedback_progress(builder_feedback(reading->builder), "reading", event.start,
                                  reading->window.file_size));
        if (event.type_id <= TYPE_CHECKPOINT)
            continue;
        const struct jfr_type *type = jfr_type_of(&chunk->values.types, event.type_id);
        struct cursor body;
        TRY(get_body(reading, &event, &body));
        if (type)
            TRY(jfr_add_event(&samples, type, &body));
        if (!type || body.overrun)
            note_damage(reading, event.start);
    }
    reading->has_cut_stacks |= samples.stacks.truncated > samples.stacks.known.count / 100;
    reading->without_stack += reading->damage_at >= chunk->start ? samples.without_stack : 0;
    return NULL;
}

/* Leaves the chunk's end at 0 if no header is there. */
static pconv_error *read_header(struct reading *reading, struct jfr_chunk *chunk)
{
    uint64_t room = reading->window.file_size - chunk->start;
    const uint8_t *bytes;
    if ((reading->is_cut = room < HEADER_SIZE))
        return NULL;
    TRY(window_get(&reading->window, chunk->start, HEADER_SIZE, &bytes));
    struct cursor header =
        cursor_over(bytes + sizeof MAGIC, HEADER_SIZE - sizeof MAGIC, !HOST_IS_BIG_ENDIAN);
    unsigned major = cursor_u16(&header), minor = cursor_u16(&header);
    if (!recognize_jfr(bytes, HEADER_SIZE) || (chunk->start && major != 1 && major != 2))
        return NULL;
    if (major != 1 && major != 2)
        return error_new(
            PCONV_ERROR_INPUT,
            "%s: this is JFR of version %u.%u, and pconv reads versions 1 and 2, from OpenJDK 8 on",
            reading->window.name, major, minor);
    uint64_t size = cursor_u64(&header);
    chunk->last_checkpoint_at = chunk->start + cursor_u64(&header);
    chunk->metadata_at = chunk->start + cursor_u64(&header);
    chunk->clock.start = cursor_u64(&header);
    cursor_u64(&header); /* its duration */
    chunk->clock.start_ticks = cursor_u64(&header);
    chunk->clock.ticks_per_second = cursor_u64(&header);
    /* The size is not yet set in a chunk whose writer has crashed. */
    reading->is_cut = size < HEADER_SIZE || size > room;
    if (chunk->clock.ticks_per_second)
        chunk->end = chunk->start + (reading->is_cut ? room : size);
    return NULL;
}

static pconv_error *report_damage(const struct reading *reading)
{
    AUTO_FREE struct text loss = {0};
    if (reading->without_stack)
        text_format(&loss, "; the stacks of %" PRIu64 " samples were in the part that is missing",
                    reading->without_stack);
    return feedback_damage(builder_feedback(reading->builder),
                           "%s: the recording is %s at offset %" PRIu64 "%s", reading->window.name,
                           reading->is_cut ? "cut short or unfinished" : "damaged",
                           reading->damage_at, text_string(&loss));
}

static pconv_error *read_jfr(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit)
    struct reading reading = {builder, {input->fd, input->name, input->size}};
    bool has_types = false;
    builder_origin(builder)->has_wall_clock = true;
    for (uint64_t start = 0; start < input->size;) {
        SCOPED(jfr_chunk_deinit) struct jfr_chunk chunk = {start};
        TRY(read_header(&reading, &chunk));
        if (reading.is_cut || !chunk.end)
            note_damage(&reading, chunk.end ? chunk.end : start);
        if (!chunk.end)
            break;
        TRY(read_types(&reading, &chunk));
        start = chunk.end;
        if (!chunk.values.types.list.count)
            continue;
        has_types = true;
        TRY(read_constants_and_settings(&reading, &chunk));
        TRY(read_samples(&reading, &chunk));
    }
    if (!has_types)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: this JFR recording is %s at offset %" PRIu64
                         ", and lacks the metadata that says how to read it",
                         input->name, reading.is_cut ? "cut short" : "damaged",
                         reading.is_cut ? input->size : reading.damage_at);
    if (!reading.settings.is_of_profiler && reading.has_cut_stacks)
        TRY(feedback_warn(
            builder_feedback(builder),
            "%s: the JVM cut off the roots of deep stacks; record with -XX:FlightRecorderOptions:stackdepth=1024",
            input->name));
    return reading.damage_at ? report_damage(&reading) : NULL;
}

const pconv_format jfr_format = {
    .size = sizeof(pconv_format),
    .name = "jfr",
    .description = "Java Flight Recorder files, of the JDK and of async-profiler",
    .recognize = recognize_jfr,
    .read = read_jfr,
    .traits = PCONV_FORMAT_BINARY,
};
