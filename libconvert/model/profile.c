#include "model/profile.h"

#include "model/event_names.h"

void profile_deinit(struct profile *profile)
{
    pool_deinit(&profile->strings);
    table_deinit(&profile->modules);
    table_deinit(&profile->mappings);
    table_deinit(&profile->functions);
    table_deinit(&profile->lines);
    table_deinit(&profile->locations);
    table_deinit(&profile->routines);
    free(profile->frames.items);
    table_deinit(&profile->known_frames);
    table_deinit(&profile->stacks);
    arena_deinit(&profile->stack_frames);
    table_deinit(&profile->labels);
    table_deinit(&profile->notes);
    table_deinit(&profile->threads);
    table_deinit(&profile->events);
    table_deinit(&profile->samples);
    free(profile->timeline.items);
}

pconv_error *profile_add_module(struct profile *profile, const struct module *module, uint32_t *id)
{
    struct module keyed = *module;
    keyed.identity = module->path;
    if (module->build_id)
        TRY(pool_intern(&profile->strings, file_name_of(profile_text(profile, module->path)),
                        &keyed.identity));
    TRY(table_intern(&profile->modules, &keyed, id));
    struct module *known = &profile->modules.items[*id];
    known->anchor = known->anchor ? known->anchor : module->anchor;
    if (!known->reason) {
        known->reason = module->reason;
        known->detail = module->detail;
    }
    if (!known->source) {
        known->source = module->source;
        known->symbol_file = module->symbol_file;
        known->verified = module->verified;
    } else if (module->source) {
        known->verified &= module->verified;
    }
    return NULL;
}

pconv_error *profile_add_mapping(struct profile *profile, const struct mapping *mapping,
                                 uint32_t *id)
{
    TRY(table_intern(&profile->mappings, mapping, id));
    profile->mappings.items[*id].size = MAX(profile->mappings.items[*id].size, mapping->size);
    return NULL;
}

pconv_error *profile_add_function(struct profile *profile, const struct function *function,
                                  uint32_t *id)
{
    return table_intern(&profile->functions, function, id);
}

pconv_error *profile_add_line(struct profile *profile, const struct line *line, uint32_t *id)
{
    return table_intern(&profile->lines, line, id);
}

static uint32_t module_of_mapping(const struct profile *profile, uint32_t mapping)
{
    return mapping == NO_ID ? NO_ID : profile->mappings.items[mapping].module;
}

pconv_error *profile_add_location(struct profile *profile, const struct location *location,
                                  uint32_t *id)
{
    struct location keyed = *location;
    keyed.module = module_of_mapping(profile, location->mapping);
    return table_intern(&profile->locations, &keyed, id);
}

pconv_error *profile_add_locations(struct profile *profile, struct location *locations,
                                   size_t count, uint32_t *ids)
{
    /* The index is larger than the processor's caches, so all slots are prefetched first. */
    for (size_t i = 0; i < count; i++) {
        locations[i].module = module_of_mapping(profile, locations[i].mapping);
        ids[i] = table_hash(&profile->locations, &locations[i]);
        index_prefetch(&profile->locations.index, ids[i]);
    }
    for (size_t i = 0; i < count; i++)
        TRY(table_intern_hashed(&profile->locations, &locations[i], ids[i], &ids[i]));
    return NULL;
}

static struct known_frame key_of_frame(const struct profile *profile, struct frame frame)
{
    if (!profile->keeps_timeline)
        return (struct known_frame){.location = frame.location};
    return (struct known_frame){frame.address, frame.location, frame.is_return};
}

uint32_t profile_find_frame(const struct profile *profile, struct frame frame)
{
    struct known_frame key = key_of_frame(profile, frame);
    uint32_t at = table_find(&profile->known_frames, &key);
    return at == NO_ID ? NO_ID : profile->known_frames.items[at].frame;
}

pconv_error *profile_set_frame(struct profile *profile, uint32_t id, struct frame frame)
{
    if (id >= profile->frames.count) {
        TRY(vec_reserve(&profile->frames, id + 1 - profile->frames.count));
        profile->frames.count = id + 1;
    }
    profile->frames.items[id] = frame;
    return NULL;
}

pconv_error *profile_add_frame_as(struct profile *profile, struct frame frame, uint32_t id)
{
    struct known_frame known = key_of_frame(profile, frame);
    uint32_t at;
    known.frame = id;
    TRY(profile_set_frame(profile, id,
                          (struct frame){known.address, known.location, known.is_return}));
    return table_intern(&profile->known_frames, &known, &at);
}

pconv_error *profile_add_frame(struct profile *profile, struct frame frame, uint32_t *id)
{
    if ((*id = profile_find_frame(profile, frame)) != NO_ID)
        return NULL;
    return profile_add_frame_as(profile, frame, *id = (uint32_t)profile->frames.count);
}

pconv_error *profile_add_marker(struct profile *profile, const char *name, uint32_t *id)
{
    struct function function = {0};
    struct line line = {.caller = NO_ID};
    struct location location = {.kind = FRAME_MARKER, .mapping = NO_ID};
    struct frame frame = {0};
    TRY(pool_intern(&profile->strings, name, &function.name));
    TRY(profile_add_function(profile, &function, &line.function));
    TRY(profile_add_line(profile, &line, &location.line));
    TRY(profile_add_location(profile, &location, &frame.location));
    return profile_add_frame(profile, frame, id);
}

pconv_error *profile_add_thread(struct profile *profile, const struct thread *thread, uint32_t *id)
{
    return table_intern(&profile->threads, thread, id);
}

/* A pprof calls CPU time "cpu", whichever clock measured it. */
static uint32_t find_cpu_time(const struct profile *profile, const struct event *event)
{
    for (uint32_t id = 0; event->is_cpu_time && id < profile->events.count; id++) {
        const struct event *other = &profile->events.items[id];
        if (other->is_cpu_time && other->run == event->run &&
            (same_text(profile_text(profile, event->name), "cpu") ||
             same_text(profile_text(profile, other->name), "cpu")))
            return id;
    }
    return NO_ID;
}

pconv_error *profile_check_event_count(size_t count)
{
    if (count <= MOST_EVENTS)
        return NULL;
    return error_new(PCONV_ERROR_INPUT, "there are more events than the limit of %d", MOST_EVENTS);
}

static pconv_error *note_input_of_event(struct profile *profile, struct event *event)
{
    AUTO_FREE struct text counted = {0};
    event_name_add_counted(&counted, profile_text(profile, event->name));
    TRY(text_error(&counted));
    TRY(pool_intern(&profile->strings, text_string(&counted), &event->counted));
    event->last_input = profile->inputs;
    VEC_EACH (other, &profile->events)
        if (other->last_input == event->last_input && other->counted == event->counted &&
            other->unit == event->unit && other->name != event->name)
            other->has_twin = event->has_twin = true;
    return NULL;
}

pconv_error *profile_add_event(struct profile *profile, const struct event *event, uint32_t *id)
{
    if ((*id = table_find(&profile->events, event)) == NO_ID)
        *id = find_cpu_time(profile, event);
    if (*id == NO_ID) {
        TRY(profile_check_event_count(profile->events.count + 1));
        TRY(table_intern(&profile->events, event, id));
    }
    struct event *merged = &profile->events.items[*id];
    if (!merged->counted || merged->last_input != profile->inputs)
        TRY(note_input_of_event(profile, merged));
    event_merge_traits(merged, event);
    return NULL;
}

void event_merge_traits(struct event *merged, const struct event *event)
{
    merged->is_default |= event->is_default;
    merged->lacks_counts |= event->lacks_counts;
    merged->is_bare_type |= event->is_bare_type;
    merged->is_as_stated &= event->is_as_stated;
    if (merged->period != event->period)
        merged->period = 0;
    /* Of two stated periods the larger is kept, as in pprof. */
    struct stated_period *kept = &merged->stated_period, given = event->stated_period;
    if (!kept->type ||
        (kept->type == given.type && kept->unit == given.unit && kept->value < given.value))
        *kept = given;
}

const char *frame_kind_name(enum frame_kind kind)
{
    static const char *const names[] = {
        [FRAME_NATIVE] = "native",           [FRAME_KERNEL] = "kernel", [FRAME_JIT] = "jit",
        [FRAME_INTERPRETER] = "interpreter", [FRAME_MARKER] = "marker",
    };
    return names[kind];
}

enum frame_kind frame_kind_of_name(const char *function)
{
    if (same_text(function, "[truncated]") || same_text(function, "[unknown caller]"))
        return FRAME_MARKER;
    return name_is_ambiguous(function) ? FRAME_JIT : FRAME_NATIVE;
}

enum frame_kind frame_kind_named(const char *name)
{
    enum frame_kind kind = FRAME_MARKER;
    while (kind != FRAME_NATIVE && !same_text(frame_kind_name(kind), name))
        kind--;
    return kind;
}

void profile_add_time_span(struct profile *profile, int64_t start, uint64_t start_clock,
                           uint64_t duration)
{
    profile->start_clock = start_clock;
    profile->time_spans++;
    profile->duration =
        (int64_t)MIN(saturating_add((uint64_t)profile->duration, duration), INT64_MAX);
    if (start > 0 && (!profile->start_time || start < profile->start_time))
        profile->start_time = start;
}
