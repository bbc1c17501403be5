#include "formats/pprof/samples.h"

#include "formats/pprof/pprof.h"
#include "io/protobuf.h"

#include <profile.pb-c.h>

struct label_keys {
    int64_t pid, tid, comm;
};

/* pprof drops a label whose number is 0 unless it has a unit, and takes the key for the default. */
static void add_id_label(struct text *labels, int64_t key, int32_t id)
{
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key_text = key;
    label.number = id;
    label.unit_text = id ? 0 : key;
    if (id != UNKNOWN)
        text_add_message(labels, SAMPLE_LABELS, &label.base);
}

static pconv_error *add_labels(struct text *labels, struct plan *plan,
                               const struct label_keys *keys, const struct thread *thread)
{
    add_id_label(labels, keys->pid, thread->pid);
    add_id_label(labels, keys->tid, thread->tid);
    Pprof__Label label = PPROF__LABEL__INIT;
    label.key_text = keys->comm;
    TRY(plan_use_string(plan, thread->comm, &label.value_text));
    if (thread->comm)
        text_add_message(labels, SAMPLE_LABELS, &label.base);
    for (const struct label *own = profile_label(plan->profile, thread->labels); own;
         own = profile_label(plan->profile, own->next)) {
        pprof__label__init(&label);
        label.number = own->number;
        /* A tracepoint's field may be called like one of the thread's own labels. */
        const char *key = profile_text(plan->profile, own->key);
        bool is_taken = (same_text(key, "pid") && thread->pid != UNKNOWN) ||
                        (same_text(key, "tid") && thread->tid != UNKNOWN) ||
                        (same_text(key, "comm") && thread->comm);
        TRY(is_taken ? plan_compose(plan, "field.", key, &label.key_text)
                     : plan_use_string(plan, own->key, &label.key_text));
        TRY(plan_use_string(plan, own->text == NO_ID ? 0 : own->text, &label.value_text));
        TRY(plan_use_string(plan,
                            own->text == NO_ID && !own->number && !own->unit ? own->key : own->unit,
                            &label.unit_text));
        text_add_message(labels, SAMPLE_LABELS, &label.base);
    }
    return NULL;
}

static pconv_error *add_base_label(struct text *labels, struct plan *plan)
{
    bool has_base = false;
    for (size_t id = 0; id < plan->profile->events.count; id++)
        has_base |= plan->columns[id].is_negated;
    if (!has_base)
        return NULL;
    Pprof__Label label = PPROF__LABEL__INIT;
    TRY(plan_compose(plan, BASE_LABEL, "", &label.key_text));
    TRY(plan_compose(plan, "true", "", &label.value_text));
    text_add_message(labels, SAMPLE_LABELS, &label.base);
    return NULL;
}

struct row {
    uint32_t stack, thread, is_negated;
    uint32_t last;
};

typedef TABLE(struct row, is_negated) row_table;

static void rows_deinit(row_table *rows)
{
    table_deinit(rows);
}

static pconv_error *link_rows(struct sample_encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    SCOPED(rows_deinit) row_table rows = {0};
    TRY_ALLOC(encoder->next_in_row =
                  calloc(profile->samples.count + 1, sizeof *encoder->next_in_row));
    TRY_ALLOC(encoder->is_in_earlier_row = calloc(profile->samples.count + 1, sizeof(bool)));
    for (uint32_t id = 0; id < profile->samples.count; id++) {
        const struct sample *sample = &profile->samples.items[id];
        struct row row = {sample->stack, sample->thread,
                          encoder->plan->columns[sample->event].is_negated, id};
        uint32_t at;
        TRY(table_intern(&rows, &row, &at));
        if ((encoder->is_in_earlier_row[id] = rows.items[at].last != id))
            encoder->next_in_row[rows.items[at].last] = id;
        rows.items[at].last = id;
    }
    return NULL;
}

pconv_error *sample_encoder_init(struct sample_encoder *encoder, struct plan *plan)
{
    const struct profile *profile = plan->profile;
    *encoder = (struct sample_encoder){profile, plan};
    if (profile->events.count > 1)
        TRY(link_rows(encoder));
    TRY_ALLOC(encoder->of_frame = calloc(profile->frames.count + 1, sizeof *encoder->of_frame));
    TRY_ALLOC(encoder->label_starts = calloc(profile->threads.count + 1, sizeof(size_t)));
    for (size_t i = 0; i < profile->frames.count; i++) {
        struct encoded_id *id = &encoder->of_frame[i];
        uint8_t *end =
            put_varint(id->bytes, plan->locations.id_of[profile->frames.items[i].location]);
        id->size = (uint8_t)(end - id->bytes);
    }
    struct label_keys keys;
    TRY(plan_compose(plan, "pid", "", &keys.pid));
    TRY(plan_compose(plan, "tid", "", &keys.tid));
    TRY(plan_compose(plan, "comm", "", &keys.comm));
    TRY_ALLOC(text_room(&encoder->labels, 1));
    for (size_t i = 0; i < profile->threads.count; i++) {
        TRY(add_labels(&encoder->labels, plan, &keys, &profile->threads.items[i]));
        encoder->label_starts[i + 1] = encoder->labels.size;
    }
    TRY(add_base_label(&encoder->labels, plan));
    return text_error(&encoder->labels);
}

void sample_encoder_deinit(struct sample_encoder *encoder)
{
    free(encoder->of_frame);
    free(encoder->next_in_row);
    free(encoder->is_in_earlier_row);
    free(encoder->labels.data);
    free(encoder->label_starts);
}

/* Returns the size that the values take. */
static size_t gather_values(const struct sample_encoder *encoder, size_t id, uint64_t *values)
{
    const struct profile *profile = encoder->profile;
    size_t columns = encoder->plan->column_count, size = 0;
    for (size_t i = 0; i < columns; i++)
        values[i] = 0;
    do {
        const struct sample *sample = &profile->samples.items[id];
        const struct columns *place = &encoder->plan->columns[sample->event];
        uint64_t sign = place->is_negated ? UINT64_MAX : 1;
        values[place->weight] = sign * (uint64_t)whole_unit_convert(&place->unit, sample->weight);
        if (place->count != NO_ID)
            values[place->count] =
                sign * (uint64_t)event_samples(profile, &profile->events.items[sample->event],
                                               sample->count, sample->weight);
    } while (encoder->next_in_row && (id = encoder->next_in_row[id]));
    for (size_t i = 0; i < columns; i++)
        size += varint_size(values[i]);
    return size;
}

/* Writes the ids first, leaving room for the two field heads, whose sizes depend on the ids. */
void sample_encoder_add(const struct sample_encoder *encoder, const struct sample *sample,
                        struct text *text)
{
    const size_t heads = (size_t)4 * MAX_VARINT;
    struct stack stack = encoder->profile->stacks.items[sample->stack];
    size_t number = (size_t)(sample - encoder->profile->samples.items);
    profile_prefetch_after(encoder->profile, number);
    if (encoder->is_in_earlier_row && encoder->is_in_earlier_row[number])
        return;
    uint64_t values[2 * MOST_EVENTS];
    size_t values_size = gather_values(encoder, number, values);
    const size_t *labels = &encoder->label_starts[sample->thread];
    size_t base_label = encoder->label_starts[encoder->profile->threads.count];
    size_t base_label_size =
        encoder->plan->columns[sample->event].is_negated ? encoder->labels.size - base_label : 0;
    size_t labels_size = labels[1] - labels[0] + base_label_size;
    uint8_t *at = (uint8_t *)text_room(text, 2 * heads + sizeof(struct encoded_id) * stack.depth +
                                                 values_size + labels_size);
    if (!at)
        return;

    uint8_t *ids = at + heads, *end = ids;
    const struct encoded_id *of_frame = encoder->of_frame;
    for (uint32_t depth = 0; depth < stack.depth; depth++) {
        const struct encoded_id *id = &of_frame[stack.frames[depth]];
        size_t id_size = id->size;
        memcpy(end, id, sizeof *id);
        end += id_size;
    }
    size_t ids_size = (size_t)(end - ids);
    size_t size = (ids_size ? 1 + varint_size(ids_size) + ids_size : 0) + 1 +
                  varint_size(values_size) + values_size + labels_size;
    at = put_field_head(at, FIELD_SAMPLES, size);
    if (ids_size) {
        at = put_field_head(at, SAMPLE_LOCATIONS, ids_size);
        at = (uint8_t *)memmove(at, ids, ids_size) + ids_size;
    }
    at = put_field_head(at, SAMPLE_VALUES, values_size);
    for (size_t i = 0; i < encoder->plan->column_count; i++)
        at = put_varint(at, values[i]);
    at = mempcpy(at, encoder->labels.data + labels[0], labels[1] - labels[0]);
    if (base_label_size)
        at = mempcpy(at, encoder->labels.data + base_label, base_label_size);
    text->size = (size_t)(at - (uint8_t *)text->data);
}
