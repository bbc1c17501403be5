#include "symbols/answers.h"

static pconv_error *spell_name(struct answers *answers, struct answer_name *name)
{
    enum name_style style = (enum name_style)name->style;
    name->shown = name->system = name->raw;
    if (answers->options->no_demangle || style == NAME_VERBATIM)
        return NULL;
    size_t stem = name_stem_length(name->raw, style);
    if (name->raw[stem])
        TRY_ALLOC(name->shown = name->system = arena_copy(&answers->arena, name->raw, stem));
    if (!name_looks_mangled(name->system) &&
        (style != NAME_LINKER || !name_stub_suffix_length(name->system)))
        return NULL;
    answers->scratch.size = 0;
    name_add_demangled(&answers->scratch, name->system);
    TRY(text_error(&answers->scratch));
    TRY_ALLOC(name->shown =
                  arena_copy(&answers->arena, answers->scratch.data, answers->scratch.size));
    return NULL;
}

static bool has_name(const struct source_frame *frame)
{
    return frame->name && *frame->name;
}

static pconv_error *intern_function(struct answers *answers, const struct source_frame *frame,
                                    uint32_t *id)
{
    struct answer_function function = {.origin = *frame};
    TRY(table_intern(&answers->functions, &function, id));
    struct answer_function *interned = &answers->functions.items[*id];
    if (interned->name || !has_name(frame))
        return NULL;
    struct answer_name key = {frame->name, frame->style};
    uint32_t name_id;
    TRY(table_intern(&answers->names, &key, &name_id));
    struct answer_name *name = &answers->names.items[name_id];
    if (!name->shown)
        TRY(spell_name(answers, name));
    interned->name = name->shown;
    interned->system_name = name->system;
    return NULL;
}

pconv_error *answers_add(struct answers *answers, const struct source_frame *chain, size_t depth)
{
    if (depth && !has_name(&chain[depth - 1]) && !answers->keeps_nameless)
        depth = 0;
    for (size_t i = depth && answers->options->no_inline ? depth - 1 : 0; i < depth; i++) {
        if (!has_name(&chain[i]) && !(answers->keeps_nameless && chain[i].file))
            continue;
        struct answer_line line = {0, chain[i].line, chain[i].column, chain[i].discriminator};
        TRY(intern_function(answers, &chain[i], &line.function));
        TRY(vec_push(&answers->lines, line));
    }
    return vec_push(&answers->ends, answers->lines.count);
}

pconv_error *answers_add_name(struct answers *answers, const char *name, enum name_style style)
{
    return answers_add(answers, &(struct source_frame){.name = name, .style = style}, 1);
}

void answers_deinit(struct answers *answers)
{
    free(answers->lines.items);
    free(answers->ends.items);
    table_deinit(&answers->functions);
    table_deinit(&answers->names);
    arena_deinit(&answers->arena);
    free(answers->scratch.data);
    *answers = (struct answers){answers->options, answers->keeps_nameless};
}
