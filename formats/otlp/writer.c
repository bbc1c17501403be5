/* A ProfilesData message, which is also the body of an export request. */
#include "formats/otlp/otlp.h"
#include "formats/otlp/owners.h"

#include "base/sort.h"
#include "io/protobuf.h"

/* One Sample message: all that has one identity. */
struct row {
    uint32_t event, owner;
    int32_t stack;

    int64_t count, weight;
    size_t first, moments; /* in `by_row` */
};

struct writer {
    const struct profile *profile;
    struct dictionary dictionary;
    struct string_pool owners;
    TABLE(struct row, stack) rows;
    uint32_t *row_of_sample;
    uint32_t *by_row; /* the moments; NULL unless all have a time on the wall clock */
    VEC(int64_t) values;
    VEC(uint64_t) times;
};

static void writer_deinit(struct writer *writer)
{
    dictionary_deinit(&writer->dictionary);
    pool_deinit(&writer->owners);
    table_deinit(&writer->rows);
    free(writer->row_of_sample);
    free(writer->by_row);
    free(writer->values.items);
    free(writer->times.items);
}

static pconv_error *gather_rows(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    AUTO_FREE struct text packed = {0};
    AUTO_FREE uint32_t *owners = calloc(profile->threads.count + 1, sizeof *owners);
    TRY_ALLOC(owners);
    TRY_ALLOC(writer->row_of_sample = calloc(profile->samples.count + 1, sizeof(uint32_t)));
    for (size_t id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        uint32_t *owner = &owners[sample->thread], *at = &writer->row_of_sample[id];
        if (!*owner) {
            packed.size = 0;
            TRY(otlp_pack_owner(&writer->dictionary, &profile->threads.items[sample->thread],
                                &packed));
            TRY(pool_intern_bytes(&writer->owners, packed.data, packed.size, owner));
        }
        struct row row = {sample->event, *owner};
        TRY(dictionary_add_stack(&writer->dictionary, sample->stack, &row.stack));
        TRY(table_intern(&writer->rows, &row, at));
        writer->rows.items[*at].count += sample->count;
        writer->rows.items[*at].weight += sample->weight;
    }
    return NULL;
}

/* Several inputs may have several clocks, which nothing relates. */
static bool has_wall_times(const struct profile *profile)
{
    return profile->start_time && profile->time_spans == 1 && profile->start_clock != NO_TIME &&
           profile->timeline.count && profile->timeline.items->time >= profile->start_clock &&
           vec_last(&profile->timeline)->time != NO_TIME;
}

static pconv_error *sort_moments(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    TRY_ALLOC(writer->by_row = calloc(profile->timeline.count, sizeof *writer->by_row));
    VEC_EACH (moment, &profile->timeline)
        writer->rows.items[writer->row_of_sample[moment->sample]].moments++;
    size_t first = 0;
    VEC_EACH (row, &writer->rows) {
        row->first = first;
        first += row->moments;
        row->moments = 0;
    }
    for (uint32_t id = 0; id < profile->timeline.count; id++) {
        struct row *row =
            &writer->rows.items[writer->row_of_sample[profile->timeline.items[id].sample]];
        writer->by_row[row->first + row->moments++] = id;
    }
    return NULL;
}

static pconv_error *add_sample(struct writer *writer, const struct row *row, bool counts,
                               struct text *text)
{
    const struct profile *profile = writer->profile;
    writer->values.count = writer->times.count = 0;
    for (size_t i = 0; i < row->moments; i++) {
        const struct moment *moment = &profile->timeline.items[writer->by_row[row->first + i]];
        TRY(vec_push(&writer->values, counts ? moment->count : moment->weight));
        TRY(vec_push(&writer->times,
                     (uint64_t)profile->start_time + (moment->time - profile->start_clock)));
    }
    if (!row->moments)
        TRY(vec_push(&writer->values, counts ? row->count : row->weight));
    Otlp__Sample sample = OTLP__SAMPLE__INIT;
    sample.stack = row->stack;
    sample.n_values = writer->values.count;
    sample.values = writer->values.items;
    sample.n_times = writer->times.count;
    sample.times = writer->times.items;
    size_t owner_size = pool_length(&writer->owners, row->owner);
    uint8_t *room =
        text_add_field(text, PROFILE_SAMPLES, otlp__sample__get_packed_size(&sample) + owner_size);
    TRY_ALLOC(room);
    memcpy(room + otlp__sample__pack(&sample, room), pool_text(&writer->owners, row->owner),
           owner_size);
    return NULL;
}

/* A Profile has one type, so an event's weights and its counts are one each. */
static pconv_error *add_profile(struct writer *writer, uint32_t id, bool counts, struct text *scope)
{
    const struct profile *profile = writer->profile;
    const struct event *event = &profile->events.items[id];
    struct dictionary *dictionary = &writer->dictionary;
    const char *name = profile_text(profile, event->name);
    AUTO_FREE struct text text = {0};
    AUTO_FREE index_list attributes = {0};
    TRY(dictionary_add_text(dictionary, "pconv.event", name, &attributes));
    if (event->scale && !counts)
        TRY(dictionary_add_number(dictionary, "pconv.scale", power_of_ten(event->scale),
                                  &attributes));
    if (event->run < 0)
        TRY(dictionary_add_text(dictionary, "pconv.side", "base", &attributes));

    Otlp__ValueType weight = OTLP__VALUE_TYPE__INIT, count = OTLP__VALUE_TYPE__INIT;
    TRY(dictionary_add_string(dictionary, event->is_cpu_time ? "cpu" : name, &weight.type_text));
    TRY(dictionary_add_string(dictionary, profile_text(profile, event->unit), &weight.unit_text));
    TRY(dictionary_add_string(dictionary, counts ? "samples" : "", &count.type_text));
    TRY(dictionary_add_string(dictionary, counts ? "count" : "", &count.unit_text));
    Otlp__Profile message = OTLP__PROFILE__INIT;
    message.sample_type = counts ? &count : &weight;
    message.period_type = &weight;
    message.period = event->period;
    message.start = (uint64_t)profile->start_time;
    /* The last sample's time has to lie before the end. */
    message.duration = (uint64_t)profile->duration + (writer->by_row != NULL);
    message.n_attributes = attributes.count;
    message.attributes = attributes.items;
    text_add_packed(&text, &message.base);
    VEC_EACH (row, &writer->rows)
        if (row->event == id)
            TRY(add_sample(writer, row, counts, &text));
    text_add_nested(scope, SCOPE_PROFILES, &text);
    return NULL;
}

static pconv_error *add_event(struct writer *writer, uint32_t id, struct text *scope)
{
    const struct event *event = &writer->profile->events.items[id];
    if (!event->count)
        return NULL;
    TRY(add_profile(writer, id, false, scope));
    return event->lacks_counts || event->is_bare_type ? NULL : add_profile(writer, id, true, scope);
}

static pconv_error *write_profiles(struct writer *writer, uint32_t main_event, pconv_sink *sink)
{
    AUTO_FREE struct text scope = {0}, heads = {0};
    Otlp__Scope name = OTLP__SCOPE__INIT;
    name.name = "pconv";
    name.version = VERSION;
    text_add_message(&scope, SCOPE_NAME, &name.base);
    /* Viewers show the first. */
    if (main_event != NO_ID)
        TRY(add_event(writer, main_event, &scope));
    for (uint32_t id = 0; id < writer->profile->events.count; id++)
        if (id != main_event)
            TRY(add_event(writer, id, &scope));
    text_add_field_head(&heads, DATA_RESOURCES, 1 + varint_size(scope.size) + scope.size);
    text_add_field_head(&heads, RESOURCE_SCOPES, scope.size);
    TRY(sink_drain(sink, &heads));
    return sink_drain(sink, &scope);
}

pconv_error *otlp_write(const pconv_profile *view, pconv_sink *sink)
{
    SCOPED(writer_deinit) struct writer writer = {view->profile};
    TRY(dictionary_init(&writer.dictionary, view->profile));
    TRY(gather_rows(&writer));
    if (has_wall_times(view->profile))
        TRY(sort_moments(&writer));
    TRY(write_profiles(&writer, view->main_event, sink));

    AUTO_FREE struct text tables = {0}, head = {0};
    dictionary_pack(&writer.dictionary, &tables);
    text_add_field_head(&head, DATA_DICTIONARY, tables.size);
    TRY(sink_drain(sink, &head));
    return sink_drain(sink, &tables);
}
