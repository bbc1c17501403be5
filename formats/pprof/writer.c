/* A message's repeated fields may come in any number of runs, so the parts are packed apart. */
#include "formats/format.h"
#include "formats/pprof/samples.h"

#include "base/parallel.h"
#include "base/wire.h"

#include <profile.pb-c.h>

#define ITEMS_PER_PIECE 4096

struct writer {
    struct plan plan;
    struct sample_encoder samples;
};

static void writer_deinit(struct writer *writer)
{
    plan_deinit(&writer->plan);
    sample_encoder_deinit(&writer->samples);
}

/* The main event's types have the names that Go's tools insist on. */
static pconv_error *name_types(struct plan *plan, const struct event *event, bool is_main,
                               Pprof__ValueType *count, Pprof__ValueType *weight)
{
    const char *name = profile_text(plan->profile, event->name);
    pprof__value_type__init(count);
    pprof__value_type__init(weight);
    TRY(plan_compose(plan, is_main ? "" : name, is_main ? "samples" : "_samples",
                     &count->type_text));
    TRY(plan_compose(plan, "count", "", &count->unit_text));
    TRY(plan_compose(plan, is_main && event->is_cpu_time ? "cpu" : name, "", &weight->type_text));
    return plan_use_string(plan, event->unit, &weight->unit_text);
}

static pconv_error *add_summary(struct plan *plan, uint32_t main_event, struct text *text)
{
    const struct profile *profile = plan->profile;
    size_t columns = 2 * profile->events.count;
    AUTO_FREE Pprof__ValueType *types = calloc(columns + 1, sizeof *types);
    AUTO_FREE Pprof__ValueType **type_list = calloc(columns + 1, sizeof(Pprof__ValueType *));
    TRY_ALLOC(types && type_list);
    for (size_t i = 0; i < columns; i++)
        type_list[i] = &types[i];
    for (size_t i = 0; i < profile->events.count; i++)
        TRY(name_types(plan, &profile->events.items[i], i == main_event, &types[2 * i],
                       &types[2 * i + 1]));

    Pprof__Profile summary = PPROF__PROFILE__INIT;
    summary.n_sample_types = columns;
    summary.sample_types = type_list;
    summary.time_nanos = profile->start_time;
    summary.duration_nanos = profile->duration;
    if (main_event != NO_ID) {
        summary.period_type = &types[2 * (size_t)main_event + 1];
        summary.period = profile->events.items[main_event].period;
        summary.default_sample_type_text = summary.period_type->type_text;
    }
    uint8_t *room = (uint8_t *)text_room(text, pprof__profile__get_packed_size(&summary));
    TRY_ALLOC(room);
    text->size += pprof__profile__pack(&summary, room);
    return NULL;
}

static pconv_error *add_mapping(struct plan *plan, uint32_t id, struct text *text)
{
    const struct profile *profile = plan->profile;
    const struct mapping *mapping = &profile->mappings.items[id];
    const struct module *module = &profile->modules.items[mapping->module];
    const struct mapping_flags *flags = &plan->mapping_flags[id];
    Pprof__Mapping message = PPROF__MAPPING__INIT;
    message.id = plan->mappings.id_of[id];
    message.start = mapping->start;
    message.limit = mapping->start + mapping->size;
    /* For the kernel, pprof reads the offset as perf writes it: the address of the anchor. */
    message.file_offset = module->anchor ? mapping->start - mapping->offset : mapping->offset;
    TRY(plan_compose(plan, profile_text(profile, module->path),
                     profile_text(profile, module->anchor), &message.path_text));
    TRY(plan_use_string(plan, module->build_id, &message.build_id_text));
    message.has_functions = flags->has_functions;
    message.has_filenames = flags->has_filenames;
    message.has_line_numbers = flags->has_line_numbers;
    message.has_inline_frames = flags->has_inline_frames || flags->has_line_numbers;
    text_add_message(text, FIELD_MAPPINGS, &message.base);
    return NULL;
}

static pconv_error *add_function(struct plan *plan, uint32_t id, struct text *text)
{
    const struct function *function = &plan->profile->functions.items[id];
    /* pprof takes equal names for one that is not demangled yet, and cuts its brackets out. */
    bool would_be_cut = function->system_name == function->name &&
                        strpbrk(profile_text(plan->profile, function->name), ":<>[]");
    Pprof__Function message = PPROF__FUNCTION__INIT;
    message.id = plan->functions.id_of[id];
    message.start_line = function->start_line;
    TRY(plan_use_string(plan, function->name, &message.name_text));
    TRY(plan_use_string(plan, would_be_cut ? 0 : function->system_name, &message.system_name_text));
    TRY(plan_use_string(plan, function->file, &message.file_text));
    text_add_message(text, FIELD_FUNCTIONS, &message.base);
    return NULL;
}

struct line_buffer {
    VEC(Pprof__Line) lines;
    VEC(Pprof__Line *) list;
};

static void line_buffer_deinit(struct line_buffer *buffer)
{
    free(buffer->lines.items);
    free(buffer->list.items);
}

static pconv_error *add_location(const struct plan *plan, uint32_t id, struct line_buffer *buffer,
                                 struct text *text)
{
    const struct profile *profile = plan->profile;
    const struct location *location = &profile->locations.items[id];
    buffer->lines.count = buffer->list.count = 0;
    for (const struct line *line = profile_first_line(profile, location); line;
         line = profile_next_line(profile, line)) {
        Pprof__Line entry = PPROF__LINE__INIT;
        entry.function_id = plan->functions.id_of[line->function];
        entry.number = line->number;
        TRY(vec_push(&buffer->lines, entry));
    }
    VEC_EACH (entry, &buffer->lines)
        TRY(vec_push(&buffer->list, entry));

    Pprof__Location message = PPROF__LOCATION__INIT;
    message.id = plan->locations.id_of[id];
    message.address = location->offset;
    if (location->mapping != NO_ID) {
        const struct mapping *mapping = &profile->mappings.items[location->mapping];
        message.mapping_id = plan->mappings.id_of[location->mapping];
        message.address += mapping->start - mapping->offset;
    }
    message.n_lines = buffer->list.count;
    message.lines = buffer->list.items;
    text_add_message(text, FIELD_LOCATIONS, &message.base);
    return NULL;
}

static size_t piece_end(size_t piece, size_t items)
{
    return MIN((piece + 1) * ITEMS_PER_PIECE, items);
}

static pconv_error *render_samples(const void *context, size_t piece, struct text *text)
{
    const struct sample_encoder *encoder = context;
    const struct profile *profile = encoder->profile;
    size_t end = piece_end(piece, profile->samples.count);
    for (size_t i = piece * ITEMS_PER_PIECE; i < end; i++)
        sample_encoder_add(encoder, &profile->samples.items[i], text);
    return NULL;
}

static pconv_error *render_locations(const void *context, size_t piece, struct text *text)
{
    const struct plan *plan = context;
    SCOPED(line_buffer_deinit) struct line_buffer buffer = {0};
    size_t end = piece_end(piece, plan->locations.items.count);
    for (size_t i = piece * ITEMS_PER_PIECE; i < end; i++)
        TRY(add_location(plan, plan->locations.items.items[i], &buffer, text));
    return NULL;
}

static pconv_error *render_strings(const void *context, size_t piece, struct text *text)
{
    const struct plan *plan = context;
    AUTO_FREE struct text valid = {0};
    size_t end = piece_end(piece, plan->strings.count);
    for (size_t i = piece * ITEMS_PER_PIECE; i < end; i++) {
        valid.size = 0;
        text_add_utf8(&valid, plan->strings.items[i]);
        uint8_t *room = text_add_field(text, FIELD_STRINGS, valid.size);
        if (room && valid.size)
            memcpy(room, valid.data, valid.size);
    }
    return text_error(&valid);
}

static pconv_error *write_pprof(const struct view *view, struct sink *sink)
{
    SCOPED(writer_deinit) struct writer writer = {0};
    struct plan *plan = &writer.plan;
    AUTO_FREE struct text text = {0};
    TRY(plan_init(plan, view->profile));
    TRY(sample_encoder_init(&writer.samples, plan));
    TRY(add_summary(plan, view->main_event, &text));
    VEC_EACH (id, &plan->mappings.items)
        TRY(add_mapping(plan, *id, &text));
    VEC_EACH (id, &plan->functions.items)
        TRY(add_function(plan, *id, &text));
    TRY(sink_drain(sink, &text));
    TRY(sink_render(sink, tasks_for(view->profile->samples.count, ITEMS_PER_PIECE), render_samples,
                    &writer.samples));
    TRY(sink_render(sink, tasks_for(plan->locations.items.count, ITEMS_PER_PIECE), render_locations,
                    plan));
    return sink_render(sink, tasks_for(plan->strings.count, ITEMS_PER_PIECE), render_strings, plan);
}

const struct format pprof_format = {
    .name = "pprof",
    .description = "pprof's protocol buffer, for go tool pprof and most profile stores",
    .write = write_pprof,
    .suffixes = {{".pprof", COMPRESSION_GZIP}, {".pb"}},
    .compression = COMPRESSION_GZIP,
    .is_binary = true,
};
