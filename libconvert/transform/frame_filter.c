#include "transform/frame_filter.h"

#include "base/pattern.h"
#include "model/paths.h"
#include "model/rewrite.h"

enum {
    FOCUS,
    IGNORE,
    HIDE,
    SHOW,
    FILTERS
};

/* `of_string`, `of_routine` and `of_frame` hold a bit for each filter that matches. */
struct filtering {
    const struct profile *profile;
    struct pattern *patterns; /* FILTERS of them */
    uint8_t *of_string, *of_routine, *of_frame;
    bool *is_hidden;
};

#define JUDGED (1 << FILTERS)

static void filtering_deinit(struct filtering *filtering)
{
    for (size_t i = 0; i < FILTERS; i++)
        pattern_deinit(&filtering->patterns[i]);
    free(filtering->of_string);
    free(filtering->of_routine);
    free(filtering->of_frame);
    free(filtering->is_hidden);
}

static uint8_t match_string(const struct filtering *filtering, uint32_t string)
{
    uint8_t *known = &filtering->of_string[string];
    for (size_t i = 0; !(*known & JUDGED) && i < FILTERS; i++)
        *known |= pattern_matches(&filtering->patterns[i], profile_text(filtering->profile, string))
                  << i;
    return *known |= JUDGED;
}

/* Only a pattern with "0x" in it is tried on them, or else "add" would match "[app+0x1add0]". */
static pconv_error *match_unnamed_routines(struct filtering *filtering, const char *const *texts)
{
    const struct profile *profile = filtering->profile;
    AUTO_FREE struct text name = {0};
    TRY_ALLOC(filtering->of_routine = calloc(profile->routines.count + 1, 1));
    for (size_t i = 0; i < FILTERS; i++) {
        for (size_t id = 0; texts[i] && strstr(texts[i], "0x") && id < profile->routines.count;
             id++) {
            const struct routine *routine = &profile->routines.items[id];
            name.size = 0;
            name_add_unnamed(&name,
                             profile_text(profile, profile->modules.items[routine->module].path),
                             routine->offset);
            filtering->of_routine[id + 1] |=
                pattern_matches(&filtering->patterns[i], text_string(&name)) << i;
        }
    }
    return text_error(&name);
}

static uint8_t match_line(const struct filtering *filtering, const struct location *location,
                          const struct line *line)
{
    const struct module *module = profile_module_of(filtering->profile, location);
    const struct function *function =
        line ? &filtering->profile->functions.items[line->function] : NULL;
    uint8_t matches = module ? match_string(filtering, module->path) : 0;
    if (!function)
        return matches | filtering->of_routine[location->routine];
    return matches | match_string(filtering, function->name) |
           match_string(filtering, function->label) | match_string(filtering, function->file) |
           match_string(filtering, function->home);
}

static bool hides(const void *context, const struct location *location, const struct line *line)
{
    const struct filtering *filtering = context;
    uint8_t matches = match_line(filtering, location, line);
    return (matches & 1 << HIDE) || (filtering->patterns[SHOW].is_set && !(matches & 1 << SHOW));
}

static void filter_stack(const void *context, struct stack_edit *stack)
{
    const struct filtering *filtering = context;
    uint8_t matches = 0;
    uint32_t kept = 0;
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        matches |= filtering->of_frame[stack->frames[depth]];
        if (!filtering->is_hidden[stack->frames[depth]])
            stack->frames[kept++] = stack->frames[depth];
    }
    stack->is_dropped = (matches & 1 << IGNORE) ||
                        (filtering->patterns[FOCUS].is_set && !(matches & 1 << FOCUS)) ||
                        (!kept && (stack->depth || filtering->patterns[SHOW].is_set));
    stack->depth = kept;
}

pconv_error *profile_filter(struct profile *profile, const struct filter_options *options)
{
    struct pattern patterns[FILTERS] = {0};
    SCOPED(filtering_deinit) struct filtering filtering = {profile, patterns};
    const char *texts[FILTERS] = {options->focus, options->ignore, options->hide, options->show};
    for (size_t i = 0; i < FILTERS; i++)
        TRY(pattern_compile(&filtering.patterns[i], texts[i]));
    TRY_ALLOC(filtering.of_string = calloc(pool_count(&profile->strings), 1));
    TRY(match_unnamed_routines(&filtering, texts));
    TRY_ALLOC(filtering.of_frame = calloc(profile->frames.count + 1, 1));
    for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
        const struct location *location = profile_location_of(profile, frame);
        const struct line *line = profile_first_line(profile, location);
        do
            filtering.of_frame[frame] |= match_line(&filtering, location, line);
        while (line && (line = profile_next_line(profile, line)));
    }
    for (size_t i = 0; i < FILTERS; i++)
        TRY_ALLOC(!patterns[i].lacks_memory);
    TRY(profile_hide_lines(profile, hides, &filtering, &filtering.is_hidden));
    return profile_rewrite(profile, &(struct rewrite){&filtering, filter_stack});
}
