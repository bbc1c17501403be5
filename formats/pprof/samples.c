#include "formats/pprof/samples.h"

#include "base/wire.h"

#include <profile.pb-c.h>

enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABELS = 3,
};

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
    return NULL;
}

pconv_error *sample_encoder_init(struct sample_encoder *encoder, struct plan *plan)
{
    const struct profile *profile = plan->profile;
    *encoder = (struct sample_encoder){.profile = profile};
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
    return text_error(&encoder->labels);
}

void sample_encoder_deinit(struct sample_encoder *encoder)
{
    free(encoder->of_frame);
    free(encoder->labels.data);
    free(encoder->label_starts);
}

static uint8_t *put_zeros(uint8_t *at, size_t count)
{
    return count ? (uint8_t *)memset(at, 0, count) + count : at;
}

/* The ids go down first, behind room for the two heads, whose sizes depend on them. */
void sample_encoder_add(const struct sample_encoder *encoder, const struct sample *sample,
                        struct text *text)
{
    const size_t heads = (size_t)4 * MAX_VARINT;
    struct stack stack = encoder->profile->stacks.items[sample->stack];
    size_t zeros = 2 * (encoder->profile->events.count - 1);
    size_t values_size =
        zeros + varint_size((uint64_t)sample->count) + varint_size((uint64_t)sample->weight);
    const size_t *labels = &encoder->label_starts[sample->thread];
    size_t labels_size = labels[1] - labels[0];
    uint8_t *at = (uint8_t *)text_room(text, 2 * heads + sizeof(struct encoded_id) * stack.depth +
                                                 values_size + labels_size);
    if (!at)
        return;

    uint8_t *ids = at + heads, *end = ids;
    for (uint32_t depth = 0; depth < stack.depth; depth++) {
        struct encoded_id id = encoder->of_frame[stack.frames[depth]];
        memcpy(end, &id, sizeof id);
        end += id.size;
    }
    size_t ids_size = (size_t)(end - ids);
    size_t size = (ids_size ? 1 + varint_size(ids_size) + ids_size : 0) + 1 +
                  varint_size(values_size) + values_size + labels_size;
    at = put_field_head(at, FIELD_SAMPLES, size);
    if (ids_size) {
        at = put_field_head(at, SAMPLE_LOCATIONS, ids_size);
        at = (uint8_t *)memmove(at, ids, ids_size) + ids_size;
    }
    at = put_zeros(put_field_head(at, SAMPLE_VALUES, values_size), 2 * (size_t)sample->event);
    at = put_varint(put_varint(at, (uint64_t)sample->count), (uint64_t)sample->weight);
    at = put_zeros(at, zeros - 2 * (size_t)sample->event);
    at = mempcpy(at, encoder->labels.data + labels[0], labels_size);
    text->size = (size_t)(at - (uint8_t *)text->data);
}
