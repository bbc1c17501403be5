#include "symbols/jit/ambiguity.h"

#include "symbols/jit/spelling.h"

#define MOST_SHOWN 4
#define LONGEST_SHOWN 1000

void ambiguity_deinit(struct ambiguity *ambiguity)
{
    table_deinit(&ambiguity->described);
    arena_deinit(&ambiguity->arena);
    free(ambiguity->name.data);
}

static pconv_error *describe(struct ambiguity *ambiguity, uint32_t code,
                             struct source_frame *function)
{
    struct described_code described = {code};
    uint32_t at = table_find(&ambiguity->described, &code);
    if (at == NO_ID) {
        TRY(jit_describe(&ambiguity->table->codes.items[code], ambiguity->as_written,
                         &ambiguity->arena, &described.function));
        described.function.name = described.function.name ? described.function.name : "";
        described.function.file = described.function.file ? described.function.file : "";
        TRY(table_intern(&ambiguity->described, &described, &at));
    }
    *function = ambiguity->described.items[at].function;
    return NULL;
}

static int compare_functions(const void *left, const void *right)
{
    const struct source_frame *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->file, b->file);
    return order ? order : COMPARE(a->start_line, b->start_line);
}

static void add_function(struct text *text, const struct source_frame *functions, size_t count,
                         size_t number)
{
    const struct source_frame *function = &functions[number];
    bool needs_place = same_text(function->name, ANONYMOUS_FUNCTION) ||
                       (number && same_text(function->name, function[-1].name)) ||
                       (number + 1 < count && same_text(function->name, function[1].name));
    text_add(text, number ? " | " : "");
    if (function->style == NAME_VERBATIM || strlen(function->name) > LONGEST_SHOWN)
        text_format(text, "%.*s", LONGEST_SHOWN, function->name);
    else
        name_add_demangled(text, function->name);
    if (needs_place && *function->file)
        text_format(text, " %.*s:%u", LONGEST_SHOWN, file_name_of(function->file),
                    function->start_line);
}

pconv_error *ambiguity_name(struct ambiguity *ambiguity, const struct possible_codes *possible,
                            const char **name)
{
    struct source_frame functions[MOST_POSSIBLE_CODES];
    for (size_t i = 0; i < possible->count; i++)
        TRY(describe(ambiguity, possible->codes[i], &functions[i]));
    qsort(functions, possible->count, sizeof *functions, compare_functions);
    size_t count = 0;
    for (size_t i = 0; i < possible->count; i++)
        if (!count || compare_functions(&functions[count - 1], &functions[i]) != 0)
            functions[count++] = functions[i];
    *name = NULL;
    if (count == 1 && !possible->has_more)
        return NULL;
    struct text *text = &ambiguity->name;
    text->size = 0;
    text_add(text, "[ambiguous: ");
    for (size_t i = 0; i < MIN(count, MOST_SHOWN); i++)
        add_function(text, functions, count, i);
    if (possible->has_more)
        text_add(text, " | others");
    else if (count > MOST_SHOWN)
        text_format(text, " | %zu more", count - MOST_SHOWN);
    text_add_char(text, ']');
    *name = text_string(text);
    return text_error(text);
}

pconv_error *ambiguity_doubts_line(struct ambiguity *ambiguity,
                                   const struct possible_codes *possible, bool *doubts)
{
    struct source_frame latest, other;
    TRY(describe(ambiguity, possible->codes[0], &latest));
    *doubts = possible->count > 1 && ambiguity->table->codes.items[possible->codes[0]].line_count;
    for (size_t i = 1; i < possible->count && !*doubts; i++) {
        TRY(describe(ambiguity, possible->codes[i], &other));
        *doubts = other.line != latest.line;
    }
    return NULL;
}
