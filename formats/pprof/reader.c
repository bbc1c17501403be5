#include "formats/common/mapped_frame.h"
#include "formats/pprof/pprof.h"
#include "formats/pprof/samples.h"
#include "formats/pprof/tables.h"
#include "symbols/names.h"

#include <inttypes.h>

/* An event, and the sample types that it is made of. */
struct typed_event {
    struct event_spec spec;
    uint32_t ids[2]; /* the second is the base's; NO_ID until it is needed */
    size_t count_at; /* SIZE_MAX if it has only a weight */
    size_t weight_at;
    unsigned scale;
};

struct reading {
    pconv_builder *builder;
    struct tables tables;
    VEC(struct typed_event) events;
    VEC(struct line_spec) lines;
    frame_list frames;
    VEC(int64_t) values;
    uint64_t broken_samples;
    struct unit_notes units;
    bool has_homeless_functions;
};

static void reading_deinit(struct reading *reading)
{
    tables_deinit(&reading->tables);
    free(reading->events.items);
    free(reading->lines.items);
    free(reading->frames.items);
    free(reading->values.items);
    unit_notes_deinit(&reading->units);
}

static const char *text_of(const struct reading *reading, int64_t index)
{
    return tables_text(&reading->tables, index);
}

/* pconv's own comments say how to read the file, and the others are kept. */
static pconv_error *read_comments(struct reading *reading)
{
    VEC_EACH (index, &reading->tables.comments) {
        const char *comment = text_of(reading, (int64_t)*index);
        if (starts_with(comment, UNIT_COMMENT) || starts_with(comment, SCALE_COMMENT)) {
            TRY(unit_notes_add(&reading->units, comment));
        } else if (same_text(comment, HOMELESS_COMMENT)) {
            reading->has_homeless_functions = true;
        } else {
            TRY(builder_add_note(reading->builder, COMMENT_NOTE, comment));
        }
    }
    return NULL;
}

/* "samples" counts the default type, and "NAME_samples" any, where that comes right after it.
 */
static bool counts_next(const struct reading *reading, size_t at, size_t default_at)
{
    const struct tables *tables = &reading->tables;
    if (at + 1 >= tables->types.count || at == default_at ||
        !same_text(text_of(reading, tables->types.items[at]->unit_text), "count"))
        return false;
    const char *name = text_of(reading, tables->types.items[at]->type_text),
               *next = text_of(reading, tables->types.items[at + 1]->type_text);
    if (pool_find(&reading->units.types, name) != NO_ID)
        return false;
    return (at + 1 == default_at && same_text(name, "samples")) ||
           (starts_with(name, next) && same_text(name + strlen(next), "_samples"));
}

static pconv_error *plan_events(struct reading *reading)
{
    const struct tables *tables = &reading->tables;
    size_t default_at = tables->types.count - 1;
    const char *default_type = text_of(reading, (int64_t)tables->scalars[SCALAR_DEFAULT_TYPE]);
    for (size_t at = 0; *default_type && at < tables->types.count; at++)
        default_at = same_text(text_of(reading, tables->types.items[at]->type_text), default_type)
                         ? at
                         : default_at;
    const Pprof__ValueType *period_type = tables->period_type;
    for (size_t at = 0; at < tables->types.count; at++) {
        struct typed_event event = {.ids = {NO_ID, NO_ID},
                                    .count_at =
                                        counts_next(reading, at, default_at) ? at++ : SIZE_MAX};
        const char *name = text_of(reading, tables->types.items[at]->type_text),
                   *unit = text_of(reading, tables->types.items[at]->unit_text);
        bool is_bare = event.count_at == SIZE_MAX,
             has_period = tables->period_type &&
                          same_text(text_of(reading, tables->period_type->type_text), name) &&
                          same_text(text_of(reading, tables->period_type->unit_text), unit);
        const char *written_unit = unit;
        TRY(unit_notes_restore(&reading->units, name, &unit, &event.scale));
        int64_t own_period = has_period ? (int64_t)tables->scalars[SCALAR_PERIOD] : 0;
        if (unit != written_unit)
            own_period /= power_of_ten(event.scale);
        event.spec = (struct event_spec){.name = name,
                                         .unit = unit,
                                         .is_cpu_time = event_name_is_cpu_time(name, unit),
                                         .period = own_period,
                                         .is_default = at == default_at,
                                         .lacks_counts = is_bare,
                                         .is_bare_type = is_bare,
                                         .is_as_stated = true};
        if (period_type) {
            event.spec.stated_period_type = text_of(reading, period_type->type_text);
            event.spec.stated_period_unit = text_of(reading, period_type->unit_text);
            event.spec.stated_period = (int64_t)tables->scalars[SCALAR_PERIOD];
        }
        event.weight_at = at;
        TRY(builder_add_event(reading->builder, &event.spec, &event.ids[0]));
        TRY(vec_push(&reading->events, event));
    }
    return NULL;
}

static pconv_error *start_pruning(const struct reading *reading)
{
    const struct tables *tables = &reading->tables;
    pconv_builder *builder = reading->builder;
    const char *drop = text_of(reading, (int64_t)tables->scalars[SCALAR_DROP_FRAMES]),
               *keep = text_of(reading, (int64_t)tables->scalars[SCALAR_KEEP_FRAMES]);
    if (*keep)
        TRY(builder_add_note(builder, KEEP_NOTE, keep));
    if (!*drop)
        return NULL;
    TRY(builder_add_note(builder, DROP_NOTE, drop));
    pconv_error *error = builder_prune_stacks(builder, drop, keep);
    if (!error || pconv_error_get_code(error) != PCONV_ERROR_USAGE)
        return error;
    pconv_error *damage = feedback_damage(builder_feedback(builder),
                                          "%s: its drop_frames and keep_frames are not applied: %s",
                                          tables->input->name, pconv_error_get_message(error));
    pconv_error_free(error);
    return damage;
}

static pconv_error *keep_summary(const struct reading *reading)
{
    const struct tables *tables = &reading->tables;
    builder_set_time_span(reading->builder, (int64_t)tables->scalars[SCALAR_TIME],
                          tables->scalars[SCALAR_DURATION]);
    const char *doc_url = text_of(reading, (int64_t)tables->scalars[SCALAR_DOC_URL]);
    return *doc_url ? builder_add_note(reading->builder, DOC_URL_NOTE, doc_url) : NULL;
}

static pconv_error *gather_lines(struct reading *reading, const Pprof__Location *location)
{
    reading->lines.count = 0;
    for (size_t i = 0; i < location->n_lines; i++) {
        const struct identified *entry =
            tables_find(&reading->tables.functions, location->lines[i]->function_id);
        const Pprof__Function *function = entry ? entry->message : NULL;
        if (!function)
            continue;
        struct line_spec line = {
            text_of(reading, function->name_text), text_of(reading, function->system_name_text),
            text_of(reading, function->file_text), (uint32_t)location->lines[i]->number,
            (uint32_t)function->start_line,        .column = (uint32_t)location->lines[i]->column};
        line.function = *line.function ? line.function : line.system_name;
        line.home = reading->has_homeless_functions && !line.start_line ? "" : NULL;
        if (same_text(line.function, line.system_name) && name_looks_mangled(line.function))
            line.spelling = SPELLED_BY_LINKER;
        if (*line.function)
            TRY(vec_push(&reading->lines, line));
    }
    return NULL;
}

static pconv_error *describe_location(struct reading *reading, const Pprof__Location *location,
                                      uint32_t *frame)
{
    const struct identified *entry = tables_find(&reading->tables.mappings, location->mapping_id);
    const Pprof__Mapping *mapping = entry ? entry->message : NULL;
    const char *path = mapping ? text_of(reading, mapping->path_text) : "",
               *id = mapping ? text_of(reading, mapping->build_id_text) : "";
    TRY(gather_lines(reading, location));
    struct mapped_frame mapped = {location->address, path, id,
                                  .kind = mapped_frame_kind(path, location->address)};
    if (mapping)
        mapped = (struct mapped_frame){location->address,
                                       path,
                                       id,
                                       mapping->start,
                                       mapping->limit,
                                       mapping->file_offset,
                                       mapped.kind,
                                       mapping->has_functions};
    return mapped_frame_add(reading->builder, &mapped, reading->lines.items, reading->lines.count,
                            frame);
}

struct owner {
    struct task_ids ids;
    const char *comm;
    uint32_t labels;
    bool is_base;
};

static pconv_error *read_label(struct reading *reading, struct cursor bytes, struct owner *owner)
{
    enum {
        KEY = 1,
        TEXT,
        NUMBER,
        UNIT
    };
    int64_t fields[UNIT + 1] = {0};
    for (struct wire_field field; wire_next(&bytes, &field);)
        if (field.number <= UNIT)
            fields[field.number] = (int64_t)field.value;
    const char *key = text_of(reading, fields[KEY]), *text = text_of(reading, fields[TEXT]),
               *unit = text_of(reading, fields[UNIT]);
    bool is_id = !*text && fields[NUMBER] >= 0 && fields[NUMBER] <= INT32_MAX;
    if (is_id && (same_text(key, "pid") || same_text(key, "tid"))) {
        *(*key == 'p' ? &owner->ids.pid : &owner->ids.tid) = (int32_t)fields[NUMBER];
    } else if (*text && same_text(key, "comm")) {
        owner->comm = text;
    } else if (same_text(key, BASE_LABEL) && !builder_is_compared(reading->builder)) {
        owner->is_base = true;
    } else {
        struct label_spec label = {key, *text ? text : NULL, fields[NUMBER],
                                   fields[NUMBER] || !same_text(unit, key) ? unit : ""};
        return builder_add_label(reading->builder, &label, &owner->labels);
    }
    return NULL;
}

/* Leaves the frames as they were if there is no such location. */
static inline pconv_error *add_frame(struct reading *reading, uint64_t id, bool *is_whole)
{
    struct identified *location = tables_find(&reading->tables.locations, id);
    *is_whole &= location != NULL;
    if (location && UNLIKELY(location->meaning == NO_ID))
        TRY(describe_location(reading, location->message, &location->meaning));
    return location ? vec_push(&reading->frames, location->meaning) : NULL;
}

static pconv_error *add_values(struct reading *reading, const struct owner *owner)
{
    uint32_t stack, thread;
    TRY(builder_add_stack(reading->builder, &reading->frames, &stack));
    TRY(builder_add_thread(reading->builder, owner->ids, owner->comm, owner->labels, &thread));
    uint64_t sign = owner->is_base ? UINT64_MAX : 1;
    bool is_added = false;
    VEC_EACH (event, &reading->events) {
        int64_t weight = (int64_t)(sign * (uint64_t)reading->values.items[event->weight_at]);
        int64_t count = event->count_at == SIZE_MAX
                            ? weight != 0
                            : (int64_t)(sign * (uint64_t)reading->values.items[event->count_at]);
        if (!count && !weight && (is_added || event != vec_last(&reading->events)))
            continue;
        if (event->ids[owner->is_base] == NO_ID) {
            event->spec.is_base = event->spec.may_repeat = true;
            TRY(builder_add_event(reading->builder, &event->spec, &event->ids[1]));
        }
        struct sample_spec sample = plain_sample(stack, thread, event->ids[owner->is_base],
                                                 (struct decimal){weight, event->scale});
        sample.count = event->count_at == SIZE_MAX ? 1 : count;
        TRY(builder_add_sample(reading->builder, sample));
        is_added = true;
    }
    return NULL;
}

/* Repeated numbers may come packed or one by one. */
static pconv_error *read_sample(struct reading *reading, struct cursor message)
{
    struct owner owner = {{UNKNOWN, UNKNOWN}};
    bool is_whole = true;
    reading->frames.count = reading->values.count = 0;
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == SAMPLE_LABELS)
            TRY(read_label(reading, field.bytes, &owner));
        if (field.number != SAMPLE_LOCATIONS && field.number != SAMPLE_VALUES)
            continue;
        for (bool is_single = !field.has_length; is_single || field.bytes.left; is_single = false) {
            uint64_t number = is_single ? field.value : cursor_uleb(&field.bytes);
            TRY(field.number == SAMPLE_VALUES ? vec_push(&reading->values, (int64_t)number)
                                              : add_frame(reading, number, &is_whole));
        }
    }
    if (is_whole && !message.overrun && reading->values.count == reading->tables.types.count)
        return add_values(reading, &owner);
    reading->broken_samples++;
    return NULL;
}

static pconv_error *read_pprof(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {builder};
    TRY(tables_load(&reading.tables, input));
    TRY(read_comments(&reading));
    TRY(plan_events(&reading));
    TRY(keep_summary(&reading));
    TRY(start_pruning(&reading));
    struct cursor message =
        cursor_over(reading.tables.content.data, reading.tables.content.size, false);
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number == FIELD_SAMPLES)
            TRY(read_sample(&reading, field.bytes));
    if (!reading.broken_samples)
        return NULL;
    return feedback_damage(
        builder_feedback(builder),
        "%s: skipped %" PRIu64
        " samples that refer to a location which the file lacks, or do not have a value of each type",
        input->name, reading.broken_samples);
}

const pconv_format pprof_format = {
    .size = sizeof(pconv_format),
    .name = "pprof",
    .description = "pprof's protocol buffer, for go tool pprof and most profile stores",
    .recognize = tables_recognize,
    .read = read_pprof,
    .write = pprof_write,
    .suffixes = {".pprof", ".pb"},
    .traits = PCONV_FORMAT_BINARY | PCONV_FORMAT_GZIPPED,
};
