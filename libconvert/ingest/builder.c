/* Starting and finishing a builder, and adding its events and threads. */
#include "ingest/builder.h"

#include "io/size_limits.h"
#include "model/quantity.h"

pconv_error *builder_init(pconv_builder *builder, const struct builder_setup *setup,
                          const pconv_input *input)
{
    struct profile *profile = setup->symbolizer->profile;
    *builder = (pconv_builder){.setup = *setup,
                               .profile = profile,
                               .input_number = profile->inputs++,
                               .pruning_mark = NO_ID,
                               .truncation_mark = NO_ID,
                               .expansion = expansion_limit_for(profile, input)};
    frame_numbers_init(&builder->frames, profile);
    TRY(symbolizer_add_capture(setup->symbolizer, input->path, input->folder, &builder->capture));
    builder_origin(builder)->owner = input->owner;
    builder_origin(builder)->written = input->modified;
    return NULL;
}

void builder_deinit(pconv_builder *builder)
{
    symbol_preload_deinit(&builder->preload);
    frame_numbers_deinit(&builder->frames);
    table_deinit(&builder->loose_regions);
    free(builder->events.items);
    free(builder->marked_stack.items);
    public_state_destroy(builder->public_state);
}

static void add_time_span(pconv_builder *builder)
{
    const struct origin *origin = builder_origin(builder);
    int64_t start = 0;
    if (origin->has_wall_clock &&
        __builtin_add_overflow(origin->first_time, origin->wall_minus_clock, &start))
        start = 0;
    if (origin->capture_start || origin->capture_duration)
        profile_add_time_span(builder->profile, origin->capture_start, NO_TIME,
                              (uint64_t)origin->capture_duration);
    else if (origin->last_time)
        profile_add_time_span(builder->profile, start, origin->first_time,
                              origin->last_time - origin->first_time);
}

pconv_error *builder_finish(pconv_builder *builder)
{
    TRY(public_state_finish(builder));
    TRY(builder_hand_over_frames(builder));
    add_time_span(builder);
    return builder->has_ended_history ? capture_end(builder->capture) : NULL;
}

const struct reading_options *builder_options(const pconv_builder *builder)
{
    return &builder->setup.options;
}

struct feedback *builder_feedback(const pconv_builder *builder)
{
    return builder->setup.symbolizer->feedback;
}

bool builder_is_compared(const pconv_builder *builder)
{
    return builder->setup.run != 0;
}

void builder_set_time_span(pconv_builder *builder, int64_t start, uint64_t duration)
{
    profile_add_time_span(builder->profile, start, NO_TIME, duration);
}

void builder_count_lost(pconv_builder *builder, uint64_t samples)
{
    builder->profile->samples_lost = saturating_add(builder->profile->samples_lost, samples);
}

pconv_error *builder_add_note(pconv_builder *builder, const char *key, const char *text)
{
    struct profile *profile = builder->profile;
    struct note added = {0};
    uint32_t at;
    TRY(pool_intern(&profile->strings, key, &added.key));
    TRY(builder_intern_name(builder, text, &added.text));
    TRY(table_intern(&profile->notes, &added, &at));
    struct note *note = &profile->notes.items[at];
    note->inputs += note->last_input != profile->inputs;
    note->last_input = profile->inputs;
    return NULL;
}

pconv_error *builder_intern_name(pconv_builder *builder, const char *name, uint32_t *id)
{
    size_t length = name ? strnlen(name, LONGEST_NAME + 1) : 0;
    if (length > LONGEST_NAME)
        return error_new(PCONV_ERROR_INPUT,
                         "the name that starts \"%.40s\" is longer than the limit of 1 MiB", name);
    TRY(expansion_limit_count_name(&builder->expansion, length));
    return pool_intern_bytes(&builder->profile->strings, name, length, id);
}

static bool has_event_named(const pconv_builder *builder, uint32_t name)
{
    VEC_EACH (id, &builder->events)
        if (builder->profile->events.items[*id].name == name)
            return true;
    return false;
}

pconv_error *builder_add_event(pconv_builder *builder, const struct event_spec *spec,
                               uint32_t *event)
{
    struct event added = {.run = spec->is_base ? -1 : builder->setup.run,
                          .is_cpu_time = spec->is_cpu_time,
                          .is_default = spec->is_default,
                          .lacks_counts = spec->lacks_counts,
                          .is_bare_type = spec->is_bare_type,
                          .is_as_stated = spec->is_as_stated,
                          .period = spec->period,
                          .stated_period.value = spec->stated_period};
    TRY(builder_intern_name(builder, spec->stated_period_type, &added.stated_period.type));
    TRY(builder_intern_name(builder, spec->stated_period_unit, &added.stated_period.unit));
    TRY(builder_intern_name(builder, spec->unit, &added.unit));
    TRY(builder_intern_name(builder, spec->name, &added.name));
    for (size_t number = builder->events.count + 1;
         !spec->may_repeat && has_event_named(builder, added.name); number++) {
        AUTO_FREE struct text numbered = {0};
        text_format(&numbered, "%s#%zu", spec->name, number);
        TRY(text_error(&numbered));
        TRY(builder_intern_name(builder, numbered.data, &added.name));
    }
    TRY(profile_add_event(builder->profile, &added, event));
    return spec->may_repeat ? NULL : vec_push(&builder->events, *event);
}

pconv_error *builder_add_text_event(pconv_builder *builder, const char *name, const char *unit,
                                    uint32_t *event)
{
    const char *given = builder_options(builder)->unit;
    unit = unit_named(given ? given : unit ? unit : "count");
    struct event_spec spec = {name ? name : unit_event_name(unit), unit, .lacks_counts = true,
                              .is_bare_type = !name, .may_repeat = true};
    return builder_add_event(builder, &spec, event);
}

const char *builder_event_name(const pconv_builder *builder, uint32_t event)
{
    return profile_text(builder->profile, builder->profile->events.items[event].name);
}

pconv_error *builder_add_label(pconv_builder *builder, const struct label_spec *spec,
                               uint32_t *labels)
{
    struct label label = {.number = spec->text ? 0 : spec->number, .text = NO_ID};
    TRY(builder_intern_name(builder, spec->key, &label.key));
    if (spec->text)
        TRY(builder_intern_name(builder, spec->text, &label.text));
    else
        TRY(builder_intern_name(builder, spec->unit, &label.unit));
    return labels_add(builder->profile, label, labels);
}

pconv_error *builder_intern_thread(pconv_builder *builder, struct thread thread, uint32_t *id)
{
    struct profile *profile = builder->profile;
    const string_list *pairs = &builder_options(builder)->labels;
    for (size_t i = 0; i < pairs->count; i++) {
        const char *pair = pairs->items[i];
        bool is_shared = count_labels_with_key(pairs, pairs->count, pair) == 1;
        if (!is_shared && count_labels_with_key(pairs, i, pair) != builder->input_number)
            continue;
        struct label label = {0};
        TRY(pool_intern_bytes(&profile->strings, pair, strcspn(pair, "="), &label.key));
        TRY(pool_intern(&profile->strings, strchr(pair, '=') + 1, &label.text));
        TRY(labels_replace(profile, label, &thread.labels));
    }
    if (thread.labels)
        TRY(labels_settle(profile, &thread.labels));
    return profile_add_thread(profile, &thread, id);
}

pconv_error *builder_add_thread(pconv_builder *builder, struct task_ids ids, const char *comm,
                                uint32_t labels, uint32_t *id)
{
    struct thread thread = {ids.pid, ids.tid, .labels = labels};
    TRY(builder_intern_name(builder, comm, &thread.comm));
    return builder_intern_thread(builder, thread, id);
}
