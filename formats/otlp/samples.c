#include "formats/otlp/samples.h"

#include "base/build_id.h"
#include "formats/otlp/otlp.h"
#include "io/protobuf.h"

#include <stdio.h>

struct owner {
    struct task_ids ids;
    int32_t cpu;
    const char *comm;
    uint32_t labels;
};

/* How the values of one Profile become samples. */
struct weighing {
    uint32_t event;
    int64_t period; /* by which a value is multiplied, if it counts samples; else 0 */
    unsigned scale;
    const Otlp__Profile *counts; /* pconv writes them as a profile of their own, row for row */
};

static pconv_error *add_label(const struct otlp_entries *entries, const char *key,
                              const Otlp__Value *value, const char *unit, struct owner *owner)
{
    char real[32];
    struct label_spec label = {key, otlp_text_of(entries, value), .unit = unit};
    if (value->kind_case == OTLP__VALUE__KIND_NUMBER)
        label.number = value->number;
    else if (value->kind_case == OTLP__VALUE__KIND_TRUTH)
        label.text = value->truth ? "true" : "false";
    else if (value->kind_case == OTLP__VALUE__KIND_REAL &&
             snprintf(real, sizeof real, "%.17g", value->real) > 0)
        label.text = real;
    else if (!label.text)
        return NULL;
    return builder_add_label(entries->builder, &label, &owner->labels);
}

static pconv_error *add_attribute(const struct otlp_entries *entries, const char *key,
                                  const Otlp__Value *value, const char *unit, struct owner *owner)
{
    if (!value)
        return NULL;
    int32_t *id = same_text(key, "process.pid")          ? &owner->ids.pid
                  : same_text(key, "thread.id")          ? &owner->ids.tid
                  : same_text(key, "cpu.logical_number") ? &owner->cpu
                                                         : NULL;
    if (id && value->kind_case == OTLP__VALUE__KIND_NUMBER && value->number >= 0 &&
        value->number <= INT32_MAX) {
        *id = (int32_t)value->number;
    } else if (same_text(key, "thread.name") && otlp_text_of(entries, value)) {
        owner->comm = otlp_text_of(entries, value);
    } else if (value->kind_case != OTLP__VALUE__KIND_SEVERAL) {
        TRY(add_label(entries, key, value, unit, owner));
    } else {
        for (size_t i = 0; i < value->several->n_values; i++)
            TRY(add_label(entries, key, value->several->values[i], unit, owner));
    }
    return NULL;
}

static pconv_error *add_link(const struct otlp_entries *entries, const Otlp__Link *link,
                             struct owner *owner)
{
    const ProtobufCBinaryData ids[] = {link->trace_id, link->span_id};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        struct build_id id = {.size = (uint8_t)MIN(ids[i].len, TRACE_ID_SIZE)};
        if (!id.size)
            continue;
        memcpy(id.bytes, ids[i].data, id.size);
        struct build_id_text text = build_id_text(&id);
        TRY(builder_add_label(entries->builder,
                              &(struct label_spec){i ? "span_id" : "trace_id", text.hex},
                              &owner->labels));
    }
    return NULL;
}

static pconv_error *add_owner(const struct otlp_entries *entries, const Otlp__Sample *sample,
                              struct owner owner, struct sample_spec *spec)
{
    for (size_t i = 0; i < sample->n_attributes; i++) {
        const Otlp__Attribute *attribute =
            otlp_entry(entries, OTLP_ATTRIBUTES, sample->attributes[i]);
        if (attribute)
            TRY(add_attribute(entries, otlp_text(entries, attribute->key_text), attribute->value,
                              otlp_text(entries, attribute->unit_text), &owner));
    }
    const Otlp__Link *link = sample->link ? otlp_entry(entries, OTLP_LINKS, sample->link) : NULL;
    if (link)
        TRY(add_link(entries, link, &owner));
    spec->cpu = owner.cpu;
    return builder_add_thread(entries->builder, owner.ids, owner.comm, owner.labels, &spec->thread);
}

/* Sets *sample to NULL if it is malformed. */
static pconv_error *unpack_sample(const struct otlp_samples *samples, ProtobufCBinaryData packed,
                                  struct arena *arena, const Otlp__Sample **sample)
{
    const void *message;
    TRY(wire_unpack(cursor_over(packed.data, packed.len, false),
                    samples->has_old_numbers ? &otlp__old_sample__descriptor
                                             : &otlp__sample__descriptor,
                    arena, &message));
    const Otlp__OldSample *old = samples->has_old_numbers ? message : NULL;
    Otlp__Sample *renumbered = old ? arena_allocate(arena, sizeof *renumbered) : NULL;
    TRY_ALLOC(renumbered || !old);
    if (old)
        *renumbered = (Otlp__Sample){.stack = old->stack,
                                     .n_attributes = old->n_attributes,
                                     .attributes = old->attributes,
                                     .link = old->link,
                                     .n_values = old->n_values,
                                     .values = old->values,
                                     .n_times = old->n_times,
                                     .times = old->times};
    *sample = old ? renumbered : message;
    return NULL;
}

/* A time without a value counts as 1. */
static pconv_error *add_sample(struct otlp_samples *samples, const Otlp__Profile *profile,
                               size_t row, const struct weighing *weighing, struct owner owner)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const Otlp__Sample *sample, *counts = NULL;
    struct sample_spec spec = {.stack = NO_ID, .event = weighing->event};
    TRY(unpack_sample(samples, profile->samples[row], &arena, &sample));
    if (weighing->counts)
        TRY(unpack_sample(samples, weighing->counts->samples[row], &arena, &counts));
    if (sample)
        TRY(otlp_add_stack(&samples->entries, sample->stack, &spec.stack));
    if (spec.stack == NO_ID) {
        samples->skipped++;
        return NULL;
    }
    TRY(add_owner(&samples->entries, sample, owner, &spec));
    size_t count = sample->n_values ? sample->n_values : sample->n_times;
    for (size_t i = 0; i < count; i++) {
        int64_t value = sample->n_values ? sample->values[i] : 1;
        spec.time = sample->n_times == count ? sample->times[i] : NO_TIME;
        spec.count = weighing->period                 ? value
                     : counts && i < counts->n_values ? counts->values[i]
                                                      : 1;
        spec.weight.scale = weighing->scale;
        if (__builtin_mul_overflow(value, MAX(weighing->period, 1), &spec.weight.digits))
            samples->skipped++;
        else
            TRY(builder_add_sample(samples->entries.builder, spec));
    }
    return NULL;
}

static const Otlp__Value *own_attribute(const struct otlp_samples *samples,
                                        const Otlp__Profile *profile, const char *key)
{
    /* In version 1.8 that field is something else. */
    return samples->has_old_numbers ? NULL
                                    : otlp_find_attribute(&samples->entries, profile->attributes,
                                                          profile->n_attributes, key);
}

static bool is_of_type(const struct otlp_entries *entries, const Otlp__ValueType *type,
                       const char *name, const char *unit)
{
    return type && same_text(otlp_text(entries, type->type_text), name) &&
           same_text(otlp_text(entries, type->unit_text), unit);
}

static bool counts_for(const struct otlp_samples *samples, const Otlp__Profile *counts,
                       const Otlp__Profile *profile)
{
    const Otlp__Value *event = own_attribute(samples, profile, "pconv.event");
    return counts && event && event == own_attribute(samples, counts, "pconv.event") &&
           counts->n_samples == profile->n_samples &&
           own_attribute(samples, profile, "pconv.side") ==
               own_attribute(samples, counts, "pconv.side") &&
           is_of_type(&samples->entries, counts->sample_type, "samples", "count");
}

static pconv_error *plan_event(struct otlp_samples *samples, const Otlp__Profile *profile,
                               bool is_first, struct weighing *weighing)
{
    struct otlp_entries *entries = &samples->entries;
    const char *own_name = otlp_text_of(entries, own_attribute(samples, profile, "pconv.event"));
    const Otlp__Value *scale = own_attribute(samples, profile, "pconv.scale");
    const Otlp__ValueType *type = profile->sample_type;
    entries->is_of_pconv = own_name;
    /* The eBPF profiler counts samples, and gives the CPU time of one as the period. */
    if (!own_name && profile->period > 0 && is_of_type(entries, type, "samples", "count") &&
        is_of_type(entries, profile->period_type, "cpu", "nanoseconds")) {
        weighing->period = profile->period;
        type = profile->period_type;
    }
    const char *name = otlp_text(entries, type ? type->type_text : 0),
               *unit = otlp_text(entries, type ? type->unit_text : 0);
    struct event_spec spec = {own_name                     ? own_name
                              : same_text(name, "off_cpu") ? "off-cpu"
                              : *name                      ? name
                                                           : "samples",
                              *unit ? unit : "count", event_name_is_cpu_time(name, unit),
                              own_name ? profile->period : weighing->period, .may_repeat = true};
    spec.is_default = own_name ? is_first : spec.is_cpu_time;
    spec.is_base =
        own_attribute(samples, profile, "pconv.side") && !builder_is_compared(entries->builder);
    spec.lacks_counts = spec.is_bare_type =
        !weighing->period && !weighing->counts && (own_name || same_text(spec.unit, "count"));
    for (int64_t divisor = scale && scale->kind_case == OTLP__VALUE__KIND_NUMBER ? scale->number
                                                                                 : 1;
         divisor >= 10 && weighing->scale < LARGEST_SCALE; divisor /= 10)
        weighing->scale++;
    return builder_add_event(entries->builder, &spec, &weighing->event);
}

static pconv_error *add_scope(struct otlp_samples *samples, struct cursor scope, struct owner owner)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    AUTO_FREE VEC(const void *) profiles = {0};
    for (struct wire_field field; wire_next(&scope, &field);) {
        const void *profile;
        if (field.number != SCOPE_PROFILES)
            continue;
        TRY(wire_unpack(field.bytes, &otlp__profile__descriptor, &arena, &profile));
        if (profile)
            TRY(vec_push(&profiles, profile));
        samples->skipped += !profile;
    }
    samples->skipped += scope.overrun;
    for (size_t at = 0; at < profiles.count; at++) {
        const Otlp__Profile *profile = profiles.items[at],
                            *next = at + 1 < profiles.count ? profiles.items[at + 1] : NULL;
        struct weighing weighing = {.counts = counts_for(samples, next, profile) ? next : NULL};
        struct origin *origin = builder_origin(samples->entries.builder);
        TRY(plan_event(samples, profile, !at, &weighing));
        at += weighing.counts != NULL;
        if (profile->start && profile->start <= INT64_MAX &&
            profile->duration <= INT64_MAX - profile->start) {
            int64_t end = MAX(origin->capture_start + origin->capture_duration,
                              (int64_t)(profile->start + profile->duration));
            origin->capture_start = origin->capture_start
                                        ? MIN(origin->capture_start, (int64_t)profile->start)
                                        : (int64_t)profile->start;
            origin->capture_duration = end - origin->capture_start;
        }
        for (size_t row = 0; row < profile->n_samples; row++)
            TRY(add_sample(samples, profile, row, &weighing, owner));
    }
    return NULL;
}

pconv_error *otlp_add_resource(struct otlp_samples *samples, struct cursor resource)
{
    struct owner owner = {{UNKNOWN, UNKNOWN}, UNKNOWN};
    struct cursor again = resource;
    for (struct wire_field field; wire_next(&resource, &field);) {
        const void *message = NULL;
        if (field.number == RESOURCE_ATTRIBUTES)
            TRY(wire_unpack(field.bytes, &otlp__resource__descriptor, &samples->entries.arena,
                            &message));
        for (size_t i = 0; message && i < ((const Otlp__Resource *)message)->n_attributes; i++) {
            const Otlp__KeyValue *pair = ((const Otlp__Resource *)message)->attributes[i];
            TRY(add_attribute(&samples->entries,
                              *pair->key ? pair->key : otlp_text(&samples->entries, pair->key_text),
                              pair->value, "", &owner));
        }
    }
    for (struct wire_field field; wire_next(&again, &field);)
        if (field.number == RESOURCE_SCOPES)
            TRY(add_scope(samples, field.bytes, owner));
    samples->skipped += again.overrun;
    return NULL;
}
