#include "transform/identity/identify.h"

#include "transform/identity/lasting_names.h"
#include "transform/identity/variants.h"

static void variants_deinit(struct variants *variants)
{
    table_deinit(&variants->list);
    table_deinit(&variants->sightings);
    table_deinit(&variants->families);
    pool_deinit(&variants->texts);
    free(variants->of_line);
}

/* Whether two locations can share a line, because its function has the same variant in both. */
static bool can_share_lines(const struct location *a, const struct location *b)
{
    return a->module == b->module && a->kind == b->kind && a->is_inferred == b->is_inferred;
}

/*
 * Equal lines are interned across modules. This copies them, so that each belongs to one module.
 * *owners gets, for each line, the number of a location that uses it plus one, or 0 if none does.
 */
static pconv_error *separate_lines(struct profile *profile, uint32_t **owners)
{
    AUTO_FREE VEC(uint32_t) list = {0};
    for (size_t id = 0; id <= profile->lines.count; id++)
        TRY(vec_push(&list, 0));
    for (uint32_t at = 0; at < profile->locations.count; at++) {
        struct location *location = &profile->locations.items[at];
        for (uint32_t id = location->line, callee = NO_ID; id != NO_ID;
             callee = id, id = profile->lines.items[id].caller) {
            uint32_t owner = list.items[id];
            if (owner && can_share_lines(&profile->locations.items[owner - 1], location))
                break;
            if (owner) {
                struct line copy = profile->lines.items[id];
                id = (uint32_t)profile->lines.count;
                TRY(vec_push(&profile->lines, copy));
                TRY(vec_push(&list, 0));
                *(callee == NO_ID ? &location->line : &profile->lines.items[callee].caller) = id;
            }
            list.items[id] = at + 1;
        }
    }
    *owners = list.items;
    list.items = NULL;
    return NULL;
}

static pconv_error *list_variants(struct variants *variants)
{
    struct profile *profile = variants->profile;
    AUTO_FREE uint32_t *owners = NULL;
    TRY(separate_lines(profile, &owners));
    TRY_ALLOC(variants->of_line = calloc(profile->lines.count + 1, sizeof *variants->of_line));
    for (size_t id = 0; id < profile->lines.count; id++) {
        static const struct location nowhere = {.module = NO_ID};
        const struct line *line = &profile->lines.items[id];
        const struct location *owner =
            owners[id] ? &profile->locations.items[owners[id] - 1] : &nowhere;
        struct variant variant = {line->function,
                                  owner->module,
                                  owner->kind,
                                  .has_line = line->number,
                                  .is_inferred = owner->is_inferred,
                                  .parent = (uint32_t)variants->list.count};
        TRY(table_intern(&variants->list, &variant, &variants->of_line[id]));
        variants->list.items[variants->of_line[id]].is_inlined |=
            line->caller != NO_ID || owner->is_inlined;
    }
    return NULL;
}

static pconv_error *note_location(struct variants *variants, const struct location *location,
                                  int32_t run)
{
    for (uint32_t line = location->line; line != NO_ID;
         line = variants->profile->lines.items[line].caller) {
        struct sighting sighting = {variants->of_line[line], run};
        struct variant *variant = &variants->list.items[sighting.variant];
        uint32_t at;
        if (variants->compares || !variant->sides)
            TRY(table_intern(&variants->sightings, &sighting, &at));
        variant->sides |= run < 0 ? SEEN_IN_BASE : SEEN_NOW;
    }
    return NULL;
}

static pconv_error *list_sightings(struct variants *variants, bool has_dropped_samples)
{
    const struct profile *profile = variants->profile;
    if (!variants->compares && !has_dropped_samples) {
        VEC_EACH (location, &profile->locations)
            TRY(note_location(variants, location, 0));
        return NULL;
    }
    /* The last event that had each frame, plus one. */
    AUTO_FREE uint32_t *seen_in = calloc(profile->frames.count + 1, sizeof *seen_in);
    TRY_ALLOC(seen_in);
    VEC_EACH (sample, &profile->samples) {
        struct stack stack = profile->stacks.items[sample->stack];
        for (uint32_t depth = 0; depth < stack.depth; depth++) {
            uint32_t frame = stack.frames[depth];
            if (seen_in[frame] == sample->event + 1)
                continue;
            seen_in[frame] = sample->event + 1;
            TRY(note_location(variants, profile_location_of(profile, frame),
                              profile->events.items[sample->event].run));
        }
    }
    return NULL;
}

static struct function settle_function(const struct variants *variants, uint32_t id,
                                       struct function function)
{
    const struct variant *variant = &variants->list.items[id];
    const struct variant *root = &variants->list.items[variants_find_root(variants, id)];
    const struct variant *leader = &variants->list.items[root->leader];
    function.name = variant->name;
    function.start_line = variant->start_line;
    function.start_column = variant->start_column;
    function.home = variant->home || !function.file ? variant->home : leader->home;
    /* Without a line, the file is only whichever the line table had last. */
    if (!variant->has_line && function.home && function.file != function.home) {
        function.file = function.home;
        if (function.home == leader->home && !function.start_line)
            function.start_line = leader->start_line;
    }
    /* An anonymous function is identified by its start line, so it keeps that. */
    if (function.home && function.file != function.home &&
        !same_text(profile_text(variants->profile, function.name), ANONYMOUS_FUNCTION))
        function.start_line = 0;
    function.label = root->label;
    function.unique_name = root->unique_name;
    function.short_file = root->short_file;
    return function;
}

/* If a function's home is unknown and all of its lines lie in one file, that file is its home. */
static pconv_error *adopt_only_files(const struct variants *variants, struct function *settled)
{
    AUTO_FREE uint32_t *files = calloc(variants->list.count + 1, sizeof *files);
    TRY_ALLOC(files);
    for (uint32_t id = 0; id < variants->list.count; id++) {
        uint32_t *file = &files[variants_find_root(variants, id)];
        if (settled[id].file)
            *file = !*file || *file == settled[id].file ? settled[id].file : NO_ID;
    }
    for (uint32_t id = 0; id < variants->list.count; id++)
        if (!settled[id].home && settled[id].file)
            settled[id].home =
                files[variants_find_root(variants, id)] == NO_ID ? 0 : settled[id].file;
    return NULL;
}

static pconv_error *replace_functions(const struct variants *variants)
{
    struct profile *profile = variants->profile;
    size_t count = variants->list.count;
    AUTO_FREE struct function *settled = calloc(count + 1, sizeof *settled);
    AUTO_FREE uint32_t *ids = calloc(count + 1, sizeof *ids);
    TRY_ALLOC(settled && ids);
    for (uint32_t id = 0; id < count; id++)
        settled[id] = settle_function(variants, id,
                                      profile->functions.items[variants->list.items[id].function]);
    TRY(adopt_only_files(variants, settled));
    table_clear(&profile->functions);
    for (uint32_t id = 0; id < count; id++)
        TRY(profile_add_function(profile, &settled[id], &ids[id]));
    for (size_t id = 0; id < profile->lines.count; id++)
        profile->lines.items[id].function = ids[variants->of_line[id]];
    return NULL;
}

static pconv_error *respell_written_names(const struct variants *variants)
{
    struct profile *profile = variants->profile;
    VEC_EACH (location, &profile->locations) {
        if (!location->written || location->line == NO_ID)
            continue;
        TRY(name_drop_addresses(&profile->strings, &location->written));
        if (variants->list.items[variants->of_line[location->line]].has_numbers_dropped)
            TRY(name_drop_serial_numbers(&profile->strings, &location->written));
    }
    return NULL;
}

pconv_error *profile_identify_functions(struct profile *profile, bool as_written,
                                        bool has_dropped_samples)
{
    SCOPED(variants_deinit) struct variants variants = {profile};
    VEC_EACH (event, &profile->events)
        variants.compares |= event->run < 0;
    TRY(list_variants(&variants));
    TRY(list_sightings(&variants, has_dropped_samples));
    TRY(variants_describe(&variants, as_written));
    TRY(variants_match(&variants));
    TRY(variants_label(&variants));
    TRY(replace_functions(&variants));
    return as_written ? NULL : respell_written_names(&variants);
}
