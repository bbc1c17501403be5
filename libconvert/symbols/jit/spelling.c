#include "symbols/jit/spelling.h"

#include "base/sort.h"

#include <ctype.h>

struct span {
    const char *start, *end;
};

struct spelling {
    struct span function, file;
    uint32_t line;
};

/* Takes `separator` and a number off the end of the span. */
static bool take_last_number(struct span *span, char separator, uint32_t *number)
{
    const char *at = span->end;
    while (at > span->start && isdigit((unsigned char)at[-1]))
        at--;
    if (at == span->end || span->end - at > 9 || at == span->start || at[-1] != separator)
        return false;
    *number = (uint32_t)strtoul(at, NULL, 10);
    span->end = at - 1;
    return true;
}

/* Both the name ("get size") and the path may hold spaces, so a path is known by its start. */
static const char *find_space_before_script(struct span span)
{
    for (const char *at = span.start; at < span.end; at++) {
        if (*at != ' ')
            continue;
        size_t scheme = strspn(at + 1, "abcdefghijklmnopqrstuvwxyz-");
        if (at == span.start || at[1] == '/' || starts_with(at + 1, "./") ||
            (scheme && at[1 + scheme] == ':'))
            return at;
    }
    return memrchr(span.start, ' ', (size_t)(span.end - span.start));
}

/* NAME-INDEX-TIER */
static void drop_wasm_tier(struct span *name)
{
    static const char *const tiers[] = {"-liftoff", "-turbofan", "-TurboFan", "-Liftoff"};
    uint32_t index;
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        struct span shorter = *name;
        if (!ends_with(name->start, tiers[i]))
            continue;
        shorter.end -= strlen(tiers[i]);
        take_last_number(&shorter, '-', &index);
        if (shorter.end > shorter.start)
            *name = shorter;
        return;
    }
}

/* KIND:TIER NAME SCRIPT:LINE:COLUMN, with no space after the tier. */
static bool read_v8(struct span whole, struct spelling *spelling)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    size_t kind = 0;
    while (kind < COUNT_OF(kinds) && !starts_with(whole.start, kinds[kind]))
        kind++;
    if (kind == COUNT_OF(kinds))
        return false;
    whole.start += strlen(kinds[kind]);
    if (*whole.start && strchr("~^*+", *whole.start))
        whole.start += whole.start[1] == '\'' ? 2 : 1;
    spelling->function = whole;
    if (take_last_number(&whole, ':', &spelling->line)) {
        take_last_number(&whole, ':', &spelling->line);
        const char *space = find_space_before_script(whole);
        spelling->function.end = space ? space : whole.start;
        spelling->file = (struct span){space ? space + 1 : whole.start, whole.end};
    } else if (*whole.start == ' ') {
        spelling->function.end = whole.start;
        spelling->file = (struct span){whole.start + 1, whole.end};
    } else {
        drop_wasm_tier(&spelling->function);
    }
    if (starts_with(spelling->file.start, "file:///"))
        spelling->file.start += strlen("file://");
    return true;
}

/* py::QUALIFIED_NAME:FILE */
static bool read_python(struct span whole, struct spelling *spelling)
{
    const char *name = whole.start + strlen("py::"), *colon;
    if (!starts_with(whole.start, "py::") || !(colon = strchr(name, ':')))
        return false;
    spelling->function = (struct span){name, colon};
    spelling->file = (struct span){colon + 1, whole.end};
    return true;
}

/* TRACE_NUMBER::FILE:LINE. A trace is no function, so its name stays whole. */
static bool read_luajit(struct span whole, struct spelling *spelling)
{
    const char *colons = starts_with(whole.start, "TRACE_") ? strstr(whole.start, "::") : NULL;
    struct span file = {colons ? colons + 2 : NULL, whole.end};
    if (!colons || !take_last_number(&file, ':', &spelling->line))
        return false;
    spelling->file = file;
    return true;
}

/* RESULT [ASSEMBLY] TYPE::METHOD(ARGUMENTS)[TIER] */
static bool read_dotnet(struct span whole, struct spelling *spelling)
{
    const char *tier = strrchr(whole.start, '[');
    if (!tier || tier == whole.start || tier[-1] != ')' || whole.end[-1] != ']' ||
        !strstr(whole.start, "::") || !isupper((unsigned char)tier[1]))
        return false;
    spelling->function.end = tier;
    return true;
}

static pconv_error *copy_span(struct span span, struct arena *arena, const char **copy)
{
    *copy = span.start == span.end ? NULL : span.start;
    if (*copy && *span.end)
        TRY_ALLOC(*copy = arena_copy(arena, span.start, (size_t)(span.end - span.start)));
    return NULL;
}

pconv_error *jit_describe(const struct jit_code *code, bool as_written, struct arena *arena,
                          struct source_frame *frame)
{
    struct span whole = {code->name, code->name + strlen(code->name)};
    struct spelling spelling = {whole, {whole.end, whole.end}};
    bool is_spelled = read_v8(whole, &spelling) || read_python(whole, &spelling) ||
                      read_luajit(whole, &spelling) || read_dotnet(whole, &spelling);
    bool is_mangled = starts_with(code->name, "_Z") || starts_with(code->name, "_R");
    *frame = (struct source_frame){.start_line = spelling.line,
                                   .line = spelling.line,
                                   .style = is_mangled ? NAME_LINKER : NAME_VERBATIM};
    TRY(copy_span(spelling.file, arena, &frame->file));
    TRY(copy_span(as_written ? whole : spelling.function, arena, &frame->name));
    if (!frame->name && is_spelled)
        frame->name = ANONYMOUS_FUNCTION;
    return NULL;
}

void jit_place_frame(const struct jit_code *code, uint64_t offset, struct source_frame *frame)
{
    size_t before = count_up_to(code->lines, code->line_count, sizeof *code->lines, offset);
    /* A prologue comes before the first entry, and belongs to the function's own line. */
    if (!code->line_count || (!before && frame->line))
        return;
    const struct jit_line *line = &code->lines[before ? before - 1 : 0];
    const char *file =
        starts_with(line->file, "file:///") ? line->file + strlen("file://") : line->file;
    frame->line = line->number;
    if (!*file || (frame->file && same_text(file, frame->file)))
        return;
    frame->file = file;
    frame->start_line = 0;
}
