#include "symbols/jit/spelling.h"

#include "base/sort.h"
#include "symbols/jit/java.h"

#include <ctype.h>

struct span {
    const char *start, *end;
};

struct spelling {
    struct span function, file;
    uint32_t line;           /* where the function starts */
    uint32_t inner_line;     /* where the code starts, if it is only a part of the function */
    bool is_placed_by_table; /* the first entry of its line table is the function's own line */
};

static struct span span_of(const char *text)
{
    return (struct span){text, text + strlen(text)};
}

static bool take_prefix(struct span *span, const char *prefix)
{
    bool has_prefix = starts_with(span->start, prefix);
    span->start += has_prefix ? strlen(prefix) : 0;
    return has_prefix;
}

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

/* An o marks code that is entered in the middle of a loop, and a ' code for one closure alone. */
static void drop_v8_tier(struct span *name)
{
    static const char *const tiers[] = {"~", "^", "+", "*", "o+", "o*"};
    for (size_t i = 0; i < COUNT_OF(tiers); i++) {
        if (take_prefix(name, tiers[i])) {
            take_prefix(name, "'");
            return;
        }
    }
}

/* The length of the KIND: that V8 puts before a script's function, or 0. */
static size_t v8_kind_length(const char *name)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
        if (starts_with(name, kinds[kind]))
            return strlen(kinds[kind]);
    return 0;
}

bool jit_is_v8(const struct jit_code *code)
{
    return v8_kind_length(code->name) || starts_with(code->name, "RegExp");
}

/* KIND:TIER NAME SCRIPT:LINE:COLUMN, with no space after the tier. */
static bool read_v8(struct span whole, struct spelling *spelling)
{
    size_t kind = v8_kind_length(whole.start);
    if (!kind)
        return false;
    whole.start += kind;
    drop_v8_tier(&whole);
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

/* "[JIT] LABEL@FILE:LINE" from YJIT, and "zjit::LABEL@FILE:LINE". */
static bool read_ruby(struct span whole, struct spelling *spelling)
{
    if (!take_prefix(&whole, "[JIT] ") && !take_prefix(&whole, "zjit::"))
        return false;
    const char *at = strchr(whole.start, '@');
    if (!at || !take_last_number(&whole, ':', &spelling->line))
        return false;
    at += at[1] == '@'; /* the unary operators are named -@ and +@ */
    spelling->function = (struct span){whole.start, at};
    spelling->file = (struct span){at + 1, whole.end};
    return true;
}

/* JIT$FUNCTION, or TRACE-NUMBER$FUNCTION$LINE. Outside any function, FUNCTION is the file. */
static bool read_php(struct span whole, struct spelling *spelling)
{
    if (take_prefix(&whole, "TRACE-")) {
        whole.start += strspn(whole.start, "0123456789-");
        if (!take_prefix(&whole, "$"))
            return false;
        take_last_number(&whole, '$', &spelling->inner_line);
    } else if (!take_prefix(&whole, "JIT$") || *whole.start == '$') {
        return false;
    }
    spelling->function = whole;
    if (*whole.start == '/' || starts_with(whole.start, "phar://")) {
        spelling->function = span_of("{main}");
        spelling->file = whole;
        spelling->line = 1;
    }
    return true;
}

/* MODULE:FUNCTION/ARITY, with a $ before it in a perf map. Its first bytes are listed apart. */
static bool read_erlang(struct span whole, struct spelling *spelling)
{
    static const char prologue[] = "-CodeInfoPrologue";
    bool is_marked = take_prefix(&whole, "$");
    if (ends_with(whole.start, prologue))
        whole.end -= strlen(prologue);
    struct span without_arity = whole;
    uint32_t arity;
    bool is_function = take_last_number(&without_arity, '/', &arity);
    if (!strchr(whole.start, ':') || !(is_function || is_marked))
        return false;
    spelling->function = whole;
    spelling->is_placed_by_table = true;
    return true;
}

/* CONVENTION_FUNCTION_NUMBER, where the number counts whatever was compiled before. */
static bool read_julia(struct span whole, struct spelling *spelling)
{
    static const char *const wrappers[] = {"jfptr_", "jlcapi_", "jlplt_"};
    bool is_body = take_prefix(&whole, "julia_") || take_prefix(&whole, "japi1_") ||
                   take_prefix(&whole, "japi3_");
    bool is_wrapper = false;
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        is_wrapper |= starts_with(whole.start, wrappers[i]);
    uint32_t number;
    if (!(is_body || is_wrapper) || !take_last_number(&whole, '_', &number))
        return false;
    spelling->function = whole;
    spelling->is_placed_by_table = true;
    return true;
}

/* PATH::hHASH, as Wasmtime names Rust's functions. The hash changes from build to build. */
static bool read_rust(struct span whole, struct spelling *spelling)
{
    const size_t digits = 16;
    const char *colon = strrchr(whole.start, ':');
    if (!colon || colon < whole.start + 2 || !starts_with(colon - 1, "::h") ||
        strspn(colon + 2, "0123456789abcdef") != digits || colon[2 + digits])
        return false;
    spelling->function.end = colon - 1;
    return true;
}

/* Each leaves the spelling alone if the name is not its runtime's. */
static bool (*const readers[])(struct span whole, struct spelling *spelling) = {
    read_v8,  read_python, read_luajit, read_dotnet, read_ruby,
    read_php, read_julia,  read_rust,   read_erlang,
};

static pconv_error *copy_span(struct span span, struct arena *arena, const char **copy)
{
    *copy = span.start == span.end ? NULL : span.start;
    if (*copy && *span.end)
        TRY_ALLOC(*copy = arena_copy(arena, span.start, (size_t)(span.end - span.start)));
    return NULL;
}

static pconv_error *spell_out_java(struct arena *arena, const char **name)
{
    AUTO_FREE struct text method = {0};
    bool is_whole = java_add_method(&method, *name);
    TRY(text_error(&method));
    if (is_whole)
        TRY_ALLOC(*name = arena_copy(arena, method.data, method.size));
    return NULL;
}

pconv_error *jit_describe(const struct jit_code *code, bool as_written, struct arena *arena,
                          struct source_frame *frame)
{
    struct span whole = span_of(code->name);
    struct spelling spelling = {whole, {whole.end, whole.end}};
    bool is_spelled = false;
    for (size_t i = 0; i < COUNT_OF(readers) && !is_spelled; i++)
        is_spelled = readers[i](whole, &spelling);
    if (spelling.is_placed_by_table && code->line_count) {
        spelling.file = span_of(code->lines->file);
        spelling.line = code->lines->number;
    }
    bool is_mangled = name_looks_mangled(code->name);
    *frame =
        (struct source_frame){.start_line = spelling.line,
                              .line = spelling.inner_line ? spelling.inner_line : spelling.line,
                              .style = is_mangled ? NAME_LINKER : NAME_VERBATIM};
    TRY(copy_span(spelling.file, arena, &frame->file));
    if (!as_written && java_is_descriptor(code->name)) {
        frame->name = code->name;
        return spell_out_java(arena, &frame->name);
    }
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
    /* V8 writes "<unknown>" for code that eval made. */
    if (!*file || same_text(file, "<unknown>") || (frame->file && same_text(file, frame->file)))
        return;
    frame->home = frame->file;
    frame->file = file;
}
