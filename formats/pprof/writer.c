/* A message's repeated fields may come in any number of runs, so the parts are packed apart. */
#include "formats/pprof/pprof.h"
#include "formats/pprof/samples.h"

#include "base/parallel.h"
#include "io/protobuf.h"

#include <profile.pb-c.h>

#define ITEMS_PER_PIECE 4096

struct writer {
    struct plan plan;
    struct sample_encoder samples;
    struct text head;                    /* the summary, the mappings and the functions */
    size_t first_location, first_string; /* as numbers of pieces; the head is piece 0 */
};

static void writer_deinit(struct writer *writer)
{
    plan_deinit(&writer->plan);
    sample_encoder_deinit(&writer->samples);
    free(writer->head.data);
}

struct summary {
    struct plan *plan;
    Pprof__ValueType *types, **type_list;
    VEC(int64_t) comments;
};

static void summary_deinit(struct summary *summary)
{
    free(summary->types);
    free(summary->type_list);
    free(summary->comments.items);
}

static size_t events_named(const struct plan *plan, const char *name)
{
    const struct profile *profile = plan->profile;
    size_t count = 0;
    for (size_t id = 0; id < profile->events.count; id++)
        count += !plan->columns[id].is_negated &&
                 same_text(profile_text(profile, profile->events.items[id].name), name);
    return count;
}

static pconv_error *add_comment(struct summary *summary, const char *comment)
{
    TRY(vec_push(&summary->comments, 0));
    return plan_compose(summary->plan, comment, "", vec_last(&summary->comments));
}

/* The main event's types have the names that Go's tools insist on. pprof picks types by name, so
 * none repeats. */
static pconv_error *name_types(struct summary *summary, uint32_t id, bool is_main)
{
    struct plan *plan = summary->plan;
    const struct profile *profile = plan->profile;
    const struct event *event = &profile->events.items[id];
    const char *name = profile_text(profile, event->name),
               *unit = profile_text(profile, event->unit);
    AUTO_FREE struct text type = {0}, finer = {0}, comment = {0};
    text_add(&type,
             is_main && event->is_cpu_time && !event->is_as_stated && !events_named(plan, "cpu")
                 ? "cpu"
                 : name);
    if (events_named(plan, name) > 1)
        text_format(&type, "_%s", unit);
    Pprof__ValueType *weight = &summary->types[plan->columns[id].weight];
    TRY(plan_compose(plan, text_string(&type), "", &weight->type_text));
    const struct whole_unit *whole = &plan->columns[id].unit;
    text_add_finer_unit(&finer, whole->coarse, whole->steps);
    TRY(plan_compose(plan, text_string(&finer), "", &weight->unit_text));
    if (plan->columns[id].count != NO_ID) {
        Pprof__ValueType *count = &summary->types[plan->columns[id].count];
        bool is_plain = is_main && !events_named(plan, "samples");
        TRY(plan_compose(plan, is_plain ? "" : text_string(&type),
                         is_plain ? "samples" : "_samples", &count->type_text));
        TRY(plan_compose(plan, "count", "", &count->unit_text));
    }
    if (whole->steps) {
        text_format(&comment, UNIT_COMMENT "%s\t%s", text_string(&type), whole->coarse);
        TRY(add_comment(summary, text_string(&comment)));
    }
    TRY(text_error(&finer));
    return text_error(comment.failed ? &comment : &type);
}

static bool has_homeless_function(const struct plan *plan)
{
    VEC_EACH (id, &plan->functions.items)
        if (plan->profile->functions.items[*id].file && !plan->profile->functions.items[*id].home)
            return true;
    return false;
}

/* A period has no decimals, and is 0 if the finer unit cannot hold it. */
static int64_t period_in_unit(const struct plan *plan, uint32_t id)
{
    const struct event *event = &plan->profile->events.items[id];
    const struct whole_unit *unit = &plan->columns[id].unit;
    int64_t period, product;
    if (__builtin_mul_overflow(event->period, power_of_ten(event->scale), &period) ||
        __builtin_mul_overflow(period, unit->multiplier, &product))
        return 0;
    return whole_unit_convert(unit, period);
}

static pconv_error *describe_types(struct summary *summary, uint32_t main_event)
{
    struct plan *plan = summary->plan;
    TRY_ALLOC(summary->types = calloc(plan->column_count + 1, sizeof *summary->types));
    TRY_ALLOC(summary->type_list = calloc(plan->column_count + 1, sizeof(Pprof__ValueType *)));
    for (size_t i = 0; i < plan->column_count; i++)
        pprof__value_type__init(summary->type_list[i] = &summary->types[i]);
    for (uint32_t id = 0; id < plan->profile->events.count; id++)
        if (!plan->columns[id].is_negated)
            TRY(name_types(summary, id, id == main_event));
    VEC_EACH (note, &plan->profile->notes)
        if (same_text(profile_text(plan->profile, note->key), COMMENT_NOTE))
            TRY(add_comment(summary, profile_text(plan->profile, note->text)));
    return has_homeless_function(plan) ? add_comment(summary, HOMELESS_COMMENT) : NULL;
}

static pconv_error *add_notes(struct plan *plan, Pprof__Profile *message)
{
    const struct profile *profile = plan->profile;
    uint32_t drop = 0, keep = 0, doc_url = 0;
    bool is_pruned_alike = true;
    VEC_EACH (note, &profile->notes) {
        const char *key = profile_text(profile, note->key);
        if (same_text(key, DOC_URL_NOTE) && !doc_url) {
            doc_url = note->text;
        } else if (same_text(key, DROP_NOTE) || same_text(key, KEEP_NOTE)) {
            *(same_text(key, DROP_NOTE) ? &drop : &keep) = note->text;
            is_pruned_alike &= note->inputs == profile->inputs;
        }
    }
    /* pprof would apply one input's patterns to the samples of the others too. */
    if (is_pruned_alike) {
        TRY(plan_use_string(plan, drop, &message->drop_frames_text));
        TRY(plan_use_string(plan, keep, &message->keep_frames_text));
    }
    return plan_use_string(plan, doc_url, &message->doc_url_text);
}

static pconv_error *add_summary(struct plan *plan, uint32_t main_event, struct text *text)
{
    const struct profile *profile = plan->profile;
    SCOPED(summary_deinit) struct summary summary = {plan};
    TRY(describe_types(&summary, main_event));
    Pprof__Profile message = PPROF__PROFILE__INIT;
    Pprof__ValueType period_type = PPROF__VALUE_TYPE__INIT;
    message.n_sample_types = plan->column_count;
    message.sample_types = summary.type_list;
    message.n_comment_texts = summary.comments.count;
    message.comment_texts = summary.comments.items;
    message.time_nanos = profile->start_time;
    message.duration_nanos = profile->duration;
    if (main_event != NO_ID) {
        message.period_type = &summary.types[plan->columns[main_event].weight];
        message.period = period_in_unit(plan, main_event);
        message.default_sample_type_text = message.period_type->type_text;
    }
    TRY(add_notes(plan, &message));
    /* pprof merges only profiles whose period types agree, empty ones too. */
    const struct event *event = main_event == NO_ID ? NULL : &profile->events.items[main_event];
    if (event && (event->is_as_stated || (event->stated_period.type && event->is_bare_type))) {
        TRY(plan_use_string(plan, event->stated_period.type, &period_type.type_text));
        TRY(plan_use_string(plan, event->stated_period.unit, &period_type.unit_text));
        message.period_type = &period_type;
        message.period = event->stated_period.value;
    }
    text_add_packed(text, &message.base);
    return text_error(text);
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
    bool would_be_cut = function->system_name == function->unique_name &&
                        strpbrk(profile_text(plan->profile, function->name), ":<>[]");
    Pprof__Function message = PPROF__FUNCTION__INIT;
    message.id = plan->functions.id_of[id];
    message.start_line = function->start_line;
    TRY(plan_use_string(plan, function->unique_name, &message.name_text));
    TRY(plan_use_string(plan, would_be_cut ? 0 : function->system_name, &message.system_name_text));
    TRY(plan_use_string(plan, function->file, &message.file_text));
    text_add_message(text, FIELD_FUNCTIONS, &message.base);
    return NULL;
}

/* A field of a number, which is left out where that is 0. */
static uint8_t *put_number(uint8_t *at, unsigned field, uint64_t number)
{
    return number ? put_varint(put_varint(at, field << 3), number) : at;
}

static uint8_t *put_line(uint8_t *at, const struct plan *plan, const struct line *line)
{
    const size_t head = 2; /* a line is short enough for its length to take one byte */
    uint8_t *end = put_number(at + head, LINE_FUNCTION, plan->functions.id_of[line->function]);
    end = put_number(end, LINE_NUMBER, line->number);
    end = put_number(end, LINE_COLUMN, line->column);
    put_field_head(at, LOCATION_LINES, (size_t)(end - at) - head);
    return end;
}

static pconv_error *add_location(const struct plan *plan, uint32_t id, struct text *scratch,
                                 struct text *text)
{
    const struct profile *profile = plan->profile;
    const struct location *location = &profile->locations.items[id];
    const size_t most_bytes = (size_t)3 * (1 + MAX_VARINT);
    uint64_t address = location->offset, mapping_id = 0;
    if (location->mapping != NO_ID) {
        const struct mapping *mapping = &profile->mappings.items[location->mapping];
        mapping_id = plan->mappings.id_of[location->mapping];
        address += mapping->start - mapping->offset;
    }
    scratch->size = 0;
    uint8_t *start = (uint8_t *)text_room(scratch, most_bytes);
    TRY_ALLOC(start);
    uint8_t *at = put_number(start, LOCATION_ID, plan->locations.id_of[id]);
    at = put_number(at, LOCATION_MAPPING, mapping_id);
    scratch->size = (size_t)(put_number(at, LOCATION_ADDRESS, address) - start);
    for (const struct line *line = profile_first_line(profile, location); line;
         line = profile_next_line(profile, line)) {
        TRY_ALLOC(start = (uint8_t *)text_room(scratch, most_bytes));
        scratch->size += (size_t)(put_line(start, plan, line) - start);
    }
    text_add_nested(text, FIELD_LOCATIONS, scratch);
    return NULL;
}

static size_t piece_end(size_t piece, size_t items)
{
    return MIN((piece + 1) * ITEMS_PER_PIECE, items);
}

static pconv_error *render_samples(const struct sample_encoder *encoder, size_t piece,
                                   struct text *text)
{
    const struct profile *profile = encoder->profile;
    size_t end = piece_end(piece, profile->samples.count);
    for (size_t i = piece * ITEMS_PER_PIECE; i < end; i++)
        sample_encoder_add(encoder, &profile->samples.items[i], text);
    return NULL;
}

static pconv_error *render_locations(const struct plan *plan, size_t piece, struct text *text)
{
    AUTO_FREE struct text scratch = {0};
    size_t end = piece_end(piece, plan->locations.items.count);
    const uint32_t *ids = plan->locations.items.items;
    for (size_t i = piece * ITEMS_PER_PIECE; i < end; i++) {
        if (i + LOOK_AHEAD < end)
            __builtin_prefetch(&plan->profile->locations.items[ids[i + LOOK_AHEAD]]);
        TRY(add_location(plan, ids[i], &scratch, text));
    }
    return NULL;
}

static pconv_error *render_strings(const struct plan *plan, size_t piece, struct text *text)
{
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

static size_t pieces_for(size_t items)
{
    return tasks_for(items, ITEMS_PER_PIECE);
}

/* All parts are pieces of one job, so that no thread waits for the others between two parts. */
static pconv_error *render_part(const void *context, size_t piece, struct text *text)
{
    const struct writer *writer = context;
    if (piece >= writer->first_string)
        return render_strings(&writer->plan, piece - writer->first_string, text);
    if (piece >= writer->first_location)
        return render_locations(&writer->plan, piece - writer->first_location, text);
    if (piece)
        return render_samples(&writer->samples, piece - 1, text);
    text_add_bytes(text, writer->head.data, writer->head.size);
    return text_error(&writer->head);
}

pconv_error *pprof_write(const pconv_profile *view, pconv_sink *sink)
{
    SCOPED(writer_deinit) struct writer writer = {0};
    struct plan *plan = &writer.plan;
    TRY(plan_init(plan, view->profile));
    TRY(sample_encoder_init(&writer.samples, plan));
    TRY(add_summary(plan, view->main_event, &writer.head));
    VEC_EACH (id, &plan->mappings.items)
        TRY(add_mapping(plan, *id, &writer.head));
    VEC_EACH (id, &plan->functions.items)
        TRY(add_function(plan, *id, &writer.head));
    writer.first_location = 1 + pieces_for(view->profile->samples.count);
    writer.first_string = writer.first_location + pieces_for(plan->locations.items.count);
    return sink_render(sink, writer.first_string + pieces_for(plan->strings.count), render_part,
                       &writer);
}
