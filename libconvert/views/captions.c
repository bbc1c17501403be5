#include "views/captions.h"

#include "base/sort.h"
#include "base/text.h"
#include "model/paths.h"

pconv_error *captions_intern(struct captions *captions, const char *raw, uint32_t *id)
{
    AUTO_FREE struct text clean = {0};
    /* Tabs are harmless in collapsed text, so they stay, and its names pass through unchanged. */
    for (const char *tab; captions->style.folded && (tab = strchr(raw, '\t')); raw = tab + 1) {
        AUTO_FREE char *before = strndup(raw, (size_t)(tab - raw));
        TRY_ALLOC(before);
        text_add_printable(&clean, before);
        text_add_char(&clean, '\t');
    }
    text_add_printable(&clean, raw);
    TRY(text_error(&clean));
    for (size_t i = 0; captions->style.folded && i < clean.size; i++)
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

/* How the frames of one module are shown if they have no name. */
struct unnamed_caption {
    struct caption caption;
    bool has_namesake; /* another module has its file name, and an offset would not say which */
};

static pconv_error *find_namesakes(const struct profile *profile, struct unnamed_caption *unnamed)
{
    AUTO_FREE VEC(uint64_t) names = {0};
    for (uint32_t id = 0; id < profile->modules.count; id++)
        TRY(vec_push(&names, (uint64_t)unnamed[id].caption.text << 32 | id));
    TRY(vec_sort_by_key(&names));
    for (size_t i = 1; i < names.count; i++)
        if (names.items[i] >> 32 == names.items[i - 1] >> 32)
            unnamed[(uint32_t)names.items[i]].has_namesake =
                unnamed[(uint32_t)names.items[i - 1]].has_namesake = true;
    return NULL;
}

static pconv_error *caption_routine(struct captions *captions, const struct profile *profile,
                                    const struct routine *routine, uint32_t *text)
{
    AUTO_FREE struct text name = {0};
    if (*text)
        return NULL;
    name_add_unnamed(&name, profile_text(profile, profile->modules.items[routine->module].path),
                     routine->offset);
    TRY(text_error(&name));
    return captions_intern(captions, text_string(&name), text);
}

static const char *function_caption(const struct captions *captions, const struct profile *profile,
                                    const struct function *function)
{
    const char *name = profile_text(profile, function->name);
    if (captions->style.has_files && function->short_file && !same_text(name, ANONYMOUS_FUNCTION))
        return name;
    return profile_text(profile, function->label);
}

static pconv_error *add_line_to_caption(struct captions *captions, const struct profile *profile,
                                        const struct line *line, uint32_t *id)
{
    const struct function *function = &profile->functions.items[line->function];
    bool is_relative = captions->style.relative_lines && function->start_line;
    bool is_at_home = function->short_file && function->file == function->home;
    AUTO_FREE struct text placed = {0};
    text_format(&placed,
                is_relative      ? "%s (%s:%+d)"
                : function->file ? "%s (%s:%d)"
                                 : "%s (%sline %d)",
                profile_text(profile, is_at_home ? function->name : function->label),
                is_at_home ? profile_text(profile, function->short_file)
                           : file_name_of(profile_text(profile, function->file)),
                (int32_t)(line->number - (is_relative ? function->start_line : 0)));
    TRY(text_error(&placed));
    return captions_intern(captions, placed.data, id);
}

static pconv_error *add_location(struct captions *captions, const struct profile *profile,
                                 const struct location *location, struct caption caption,
                                 uint32_t *function_texts)
{
    const struct line *line = profile_first_line(profile, location);
    bool is_as_written = captions->style.folded && location->written;
    caption.kind = location->kind;
    caption.line = location->line;
    if (is_as_written)
        TRY(captions_intern(captions, profile_text(profile, location->written), &caption.text));
    if (!line || is_as_written)
        return vec_push(&captions->list, caption);
    for (; line; caption.line = line->caller, line = profile_next_line(profile, line)) {
        uint32_t *text = &function_texts[line->function];
        const struct function *function = &profile->functions.items[line->function];
        if (!*text)
            TRY(captions_intern(captions, function_caption(captions, profile, function), text));
        caption.text = *text;
        caption.is_inlined = line->caller != NO_ID || location->is_inlined;
        if (captions->style.with_lines && line->number)
            TRY(add_line_to_caption(captions, profile, line, &caption.text));
        TRY(vec_push(&captions->list, caption));
    }
    return NULL;
}

pconv_error *process_namers_fill(process_namers *namers, const struct profile *profile)
{
    const struct thread *threads = profile->threads.items;
    for (uint32_t id = 0, at; id < profile->threads.count; id++) {
        struct process_namer namer = {threads[id].pid, id};
        TRY(table_intern(namers, &namer, &at));
        if (threads[id].tid == threads[id].pid || !threads[namers->items[at].thread].comm)
            namers->items[at].thread = id;
    }
    return NULL;
}

pconv_error *captions_intern_thread(struct captions *captions, const struct profile *profile,
                                    const struct thread *thread, enum grouping grouping,
                                    uint32_t *id)
{
    AUTO_FREE struct text name = {0};
    bool is_process = grouping == GROUP_BY_PROCESS && thread->pid != UNKNOWN;
    uint32_t comm = thread->comm;
    if (is_process && thread->pid != thread->tid) {
        process_namers *namers = &captions->namers;
        if (!namers->count)
            TRY(process_namers_fill(namers, profile));
        comm = profile->threads.items[namers->items[table_find(namers, &thread->pid)].thread].comm;
    }
    if (grouping != GROUP_BY_NOTHING)
        text_add(&name, profile_text(profile, comm));
    int32_t number = is_process || thread->tid == UNKNOWN ? thread->pid : thread->tid;
    if ((grouping == GROUP_BY_PROCESS || grouping == GROUP_BY_THREAD) && number != UNKNOWN)
        text_format(&name, "%s(%s %d)", name.size ? " " : "",
                    is_process || thread->tid == UNKNOWN ? "pid" : "tid", number);
    TRY(text_error(&name));
    return captions_intern(captions, text_string(&name), id);
}

pconv_error *captions_init(struct captions *captions, const struct profile *profile,
                           struct caption_style style)
{
    *captions = (struct captions){.style = style};
    size_t modules = profile->modules.count;
    AUTO_FREE uint32_t *function_texts = calloc(profile->functions.count + 1, sizeof(uint32_t));
    AUTO_FREE uint32_t *routine_texts = calloc(profile->routines.count + 1, sizeof(uint32_t));
    AUTO_FREE struct unnamed_caption *unnamed = calloc(modules + 1, sizeof *unnamed);
    captions->starts = calloc(profile->locations.count + 1, sizeof *captions->starts);
    TRY_ALLOC(function_texts && routine_texts && unnamed && captions->starts);
    for (size_t id = 0; id <= modules; id++) {
        uint32_t path = id < modules ? profile->modules.items[id].path : 0;
        TRY(module_captions(captions, profile_text(profile, path), &unnamed[id].caption));
    }
    TRY(find_namesakes(profile, unnamed));
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        size_t module_id = location->module == NO_ID ? modules : location->module;
        const struct routine *routine = profile_routine_of(profile, location);
        struct caption caption = unnamed[module_id].caption;
        if (routine && location->line == NO_ID && !unnamed[module_id].has_namesake) {
            TRY(caption_routine(captions, profile, routine, &routine_texts[location->routine]));
            caption.text = routine_texts[location->routine];
        }
        TRY(add_location(captions, profile, location, caption, function_texts));
        captions->starts[id + 1] = (uint32_t)captions->list.count;
    }
    return NULL;
}

void captions_deinit(struct captions *captions)
{
    pool_deinit(&captions->texts);
    free(captions->list.items);
    free(captions->starts);
    table_deinit(&captions->namers);
}

pconv_error *captions_of_stack(const struct captions *captions, const struct profile *profile,
                               uint32_t stack, caption_ids *ids)
{
    const struct stack *found = &profile->stacks.items[stack];
    ids->count = 0;
    for (uint32_t depth = found->depth; depth-- > 0;) {
        const uint32_t *starts =
            &captions->starts[profile->frames.items[found->frames[depth]].location];
        for (uint32_t i = starts[1]; i-- > starts[0];)
            TRY(vec_push(ids, i));
    }
    return NULL;
}
