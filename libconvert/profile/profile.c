#include "profile/profile.h"

void profile_deinit(struct profile *profile)
{
    pool_deinit(&profile->strings);
    table_deinit(&profile->modules);
    table_deinit(&profile->mappings);
    table_deinit(&profile->functions);
    table_deinit(&profile->lines);
    table_deinit(&profile->locations);
    free(profile->frames.items);
    table_deinit(&profile->stacks);
    arena_deinit(&profile->stack_frames);
    table_deinit(&profile->threads);
    table_deinit(&profile->events);
    table_deinit(&profile->samples);
    free(profile->timeline.items);
}

pconv_error *profile_add_module(struct profile *profile, const struct module *module, uint32_t *id)
{
    return table_intern(&profile->modules, module, KEY_THROUGH(struct module, kind), id);
}

pconv_error *profile_add_mapping(struct profile *profile, const struct mapping *mapping,
                                 uint32_t *id)
{
    return table_intern(&profile->mappings, mapping, KEY_THROUGH(struct mapping, module), id);
}

pconv_error *profile_add_function(struct profile *profile, const struct function *function,
                                  uint32_t *id)
{
    return table_intern(&profile->functions, function, sizeof *function, id);
}

pconv_error *profile_add_line(struct profile *profile, const struct line *line, uint32_t *id)
{
    return table_intern(&profile->lines, line, sizeof *line, id);
}

pconv_error *profile_add_location(struct profile *profile, const struct location *location,
                                  uint32_t *id)
{
    return table_intern(&profile->locations, location, KEY_THROUGH(struct location, kind), id);
}

pconv_error *profile_add_thread(struct profile *profile, const struct thread *thread, uint32_t *id)
{
    return table_intern(&profile->threads, thread, sizeof *thread, id);
}

pconv_error *profile_add_event(struct profile *profile, const struct event *event, uint32_t *id)
{
    TRY(table_intern(&profile->events, event, KEY_THROUGH(struct event, unit), id));
    struct event *merged = &profile->events.items[*id];
    if (merged->period != event->period)
        merged->period = 0;
    return NULL;
}

const char *frame_kind_name(enum frame_kind kind)
{
    static const char *const names[] = {
        [FRAME_NATIVE] = "native",           [FRAME_KERNEL] = "kernel", [FRAME_JIT] = "jit",
        [FRAME_INTERPRETER] = "interpreter", [FRAME_MARKER] = "marker",
    };
    return names[kind];
}
