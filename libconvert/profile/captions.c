#include "profile/captions.h"

#include "base/text.h"

pconv_error *captions_intern(struct captions *captions, const char *raw, uint32_t *id)
{
    AUTO_FREE struct text clean = {0};
    text_add_printable(&clean, raw);
    TRY(text_error(&clean));
    for (size_t i = 0; captions->folded && i < clean.size; i++)
        if (clean.data[i] == ';')
            clean.data[i] = ':';
    return pool_intern_bytes(&captions->texts, clean.data, clean.size, id);
}

static pconv_error *module_captions(struct captions *captions, const char *path,
                                    struct caption *unnamed)
{
    const char *name = path[0] == '[' ? path : file_name_of(path);
    AUTO_FREE struct text bracketed = {0};
    text_format(&bracketed, name[0] == '[' && ends_with(name, "]") ? "%s" : "[%s]", name);
    TRY(text_error(&bracketed));
    TRY(captions_intern(captions, *name ? bracketed.data : UNKNOWN_CAPTION, &unnamed->text));
    return captions_intern(captions, name, &unnamed->module);
}

/* Functions without names are told apart by where they start. */
static pconv_error *function_caption(struct captions *captions, const struct profile *profile,
                                     const struct function *function, uint32_t *id)
{
    const char *name = profile_text(profile, function->name);
    if (!function->file || !same_text(name, ANONYMOUS_FUNCTION))
        return captions_intern(captions, name, id);
    AUTO_FREE struct text placed = {0};
    text_format(&placed, "(anonymous %s:%u)", file_name_of(profile_text(profile, function->file)),
                function->start_line);
    TRY(text_error(&placed));
    return captions_intern(captions, placed.data, id);
}

static pconv_error *add_location(struct captions *captions, const struct profile *profile,
                                 const struct location *location, struct caption unnamed,
                                 uint32_t *function_texts)
{
    const struct line *line = profile_first_line(profile, location);
    if (!line)
        return vec_push(&captions->list, unnamed);
    for (; line; line = profile_next_line(profile, line)) {
        uint32_t *text = &function_texts[line->function];
        if (!*text)
            TRY(function_caption(captions, profile, &profile->functions.items[line->function],
                                 text));
        TRY(vec_push(&captions->list, (struct caption){*text, unnamed.module}));
    }
    return NULL;
}

pconv_error *captions_init(struct captions *captions, const struct profile *profile, bool folded)
{
    *captions = (struct captions){.folded = folded};
    size_t modules = profile->modules.count;
    AUTO_FREE uint32_t *function_texts = calloc(profile->functions.count + 1, sizeof(uint32_t));
    AUTO_FREE struct caption *unnamed = calloc(modules + 1, sizeof *unnamed);
    captions->starts = calloc(profile->locations.count + 1, sizeof *captions->starts);
    TRY_ALLOC(function_texts && unnamed && captions->starts);
    for (size_t id = 0; id <= modules; id++) {
        uint32_t path = id < modules ? profile->modules.items[id].path : 0;
        TRY(module_captions(captions, profile_text(profile, path), &unnamed[id]));
    }
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        const struct module *module = profile_module_of(profile, location);
        size_t module_id = module ? (size_t)(module - profile->modules.items) : modules;
        TRY(add_location(captions, profile, location, unnamed[module_id], function_texts));
        captions->starts[id + 1] = (uint32_t)captions->list.count;
    }
    return NULL;
}

void captions_deinit(struct captions *captions)
{
    pool_deinit(&captions->texts);
    free(captions->list.items);
    free(captions->starts);
}
