#include "formats/pprof/plan.h"

#include "base/sort.h"

struct ranked {
    uint64_t rank;
    uint32_t item;
};

static pconv_error *numbering_init(struct numbering *numbering, size_t items)
{
    TRY_ALLOC(numbering->id_of = calloc(items + 1, sizeof *numbering->id_of));
    return NULL;
}

static pconv_error *number(struct numbering *numbering, uint32_t item)
{
    if (numbering->id_of[item])
        return NULL;
    numbering->id_of[item] = (uint32_t)numbering->items.count + 1;
    return vec_push(&numbering->items, item);
}

/* The busiest locations get the ids that take one or two bytes. Only the magnitude counts. */
static pconv_error *number_locations(struct plan *plan)
{
    const struct profile *profile = plan->profile;
    struct numbering *numbering = &plan->locations;
    uint32_t taken[64 + 1] = {0}; /* by the leading zeros of the uses */
    VEC_EACH (location, &profile->locations)
        if (location->uses)
            taken[__builtin_clzll(location->uses) + 1]++;
    for (size_t zeros = 1; zeros < COUNT_OF(taken); zeros++)
        taken[zeros] += taken[zeros - 1];
    TRY(vec_reserve(&numbering->items, taken[64]));
    numbering->items.count = taken[64];
    for (uint32_t id = 0; id < profile->locations.count; id++) {
        uint64_t uses = profile->locations.items[id].uses;
        if (!uses)
            continue;
        numbering->id_of[id] = ++taken[__builtin_clzll(uses)];
        numbering->items.items[numbering->id_of[id] - 1] = id;
    }
    return NULL;
}

static bool is_program(const struct profile *profile, const struct module *module)
{
    const char *path = profile_text(profile, module->path);
    return module->kind == FRAME_NATIVE && path[0] != '[' && !ends_with(path, ".so") &&
           !strstr(path, ".so.");
}

/* pprof takes the first mapping for the program, so the busiest program leads. */
static pconv_error *number_mappings(struct plan *plan, const bool *used)
{
    const struct profile *profile = plan->profile;
    AUTO_FREE VEC(struct ranked) list = {0};
    for (uint32_t id = 0; id < profile->mappings.count; id++) {
        const struct module *module = &profile->modules.items[profile->mappings.items[id].module];
        uint64_t rank = is_program(profile, module) ? INT64_MAX : UINT64_MAX;
        if (used[id])
            TRY(vec_push(&list, (struct ranked){rank - module->named - module->unnamed, id}));
    }
    TRY(vec_sort_by_key(&list));
    VEC_EACH (entry, &list)
        TRY(number(&plan->mappings, entry->item));
    return NULL;
}

static pconv_error *survey_locations(struct plan *plan)
{
    const struct profile *profile = plan->profile;
    AUTO_FREE bool *used = calloc(profile->mappings.count + 1, sizeof *used);
    TRY_ALLOC(used);
    VEC_EACH (id, &plan->locations.items) {
        const struct location *location = &profile->locations.items[*id];
        size_t mapping = MIN(location->mapping, profile->mappings.count);
        struct mapping_flags *flags = &plan->mapping_flags[mapping];
        used[mapping] = true;
        for (const struct line *line = profile_first_line(profile, location); line;
             line = profile_next_line(profile, line)) {
            TRY(number(&plan->functions, line->function));
            flags->has_functions = true;
            flags->has_filenames |= profile->functions.items[line->function].file != 0;
            flags->has_line_numbers |= line->number != 0;
            flags->has_inline_frames |= line->caller != NO_ID;
        }
    }
    return number_mappings(plan, used);
}

static uint32_t base_of(const struct profile *profile, uint32_t event)
{
    return profile->events.items[event].run < 0 ? NO_ID : profile_base_event(profile, event);
}

/* A base shares the columns of the event that it is compared with, if there is one. */
static pconv_error *plan_columns(struct plan *plan)
{
    const struct profile *profile = plan->profile;
    TRY_ALLOC(plan->columns = calloc(profile->events.count + 1, sizeof *plan->columns));
    for (uint32_t id = 0, base; id < profile->events.count; id++)
        if ((base = base_of(profile, id)) != NO_ID)
            plan->columns[base].is_negated = true;
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const struct event *event = &profile->events.items[id];
        if (plan->columns[id].is_negated)
            continue;
        bool is_bare =
            event->is_bare_type || same_text(profile_text(profile, event->name), "samples");
        plan->columns[id].count = is_bare ? NO_ID : (uint32_t)plan->column_count++;
        plan->columns[id].weight = (uint32_t)plan->column_count++;
        uint32_t base = base_of(profile, id);
        plan->columns[id].unit = whole_unit_choose(profile, id, base);
        if (base != NO_ID) {
            plan->columns[base] = plan->columns[id];
            plan->columns[base].is_negated = true;
        }
    }
    return NULL;
}

pconv_error *plan_init(struct plan *plan, const struct profile *profile)
{
    *plan = (struct plan){.profile = profile};
    TRY(numbering_init(&plan->mappings, profile->mappings.count));
    TRY(numbering_init(&plan->locations, profile->locations.count));
    TRY(numbering_init(&plan->functions, profile->functions.count));
    TRY_ALLOC(plan->mapping_flags =
                  calloc(profile->mappings.count + 1, sizeof(struct mapping_flags)));
    TRY_ALLOC(plan->index_of_string = calloc(pool_count(&profile->strings), sizeof(uint32_t)));
    TRY(vec_push(&plan->strings, ""));
    TRY(plan_columns(plan));
    TRY(number_locations(plan));
    return survey_locations(plan);
}

void plan_deinit(struct plan *plan)
{
    struct numbering *numberings[] = {&plan->mappings, &plan->locations, &plan->functions};
    for (size_t i = 0; i < COUNT_OF(numberings); i++) {
        free(numberings[i]->id_of);
        free(numberings[i]->items.items);
    }
    free(plan->mapping_flags);
    free(plan->columns);
    free(plan->strings.items);
    free(plan->index_of_string);
    arena_deinit(&plan->composed);
}

pconv_error *plan_use_string(struct plan *plan, uint32_t string, int64_t *index)
{
    if (string && !plan->index_of_string[string]) {
        plan->index_of_string[string] = (uint32_t)plan->strings.count;
        TRY(vec_push(&plan->strings, profile_text(plan->profile, string)));
    }
    *index = plan->index_of_string[string];
    return NULL;
}

pconv_error *plan_compose(struct plan *plan, const char *first, const char *second, int64_t *index)
{
    char *joined = arena_allocate(&plan->composed, strlen(first) + strlen(second) + 1);
    TRY_ALLOC(joined);
    stpcpy(stpcpy(joined, first), second);
    *index = (int64_t)plan->strings.count;
    return vec_push(&plan->strings, joined);
}
