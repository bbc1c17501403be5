/* What the spelling of a name says: flame graph tools' suffixes, and py-spy's places. */
#include "base/scan.h"
#include "formats/collapsed/collapsed.h"
#include "formats/common/symbol_text.h"
#include "ingest/direct.h"
#include "symbols/names.h"

static bool has_ending(const char *path, const char *const *endings)
{
    for (; *endings; endings++)
        if (ends_with(path, *endings))
            return true;
    return false;
}

static void take_suffix(char *name, struct place_spec *place)
{
    size_t length = strlen(name);
    char *suffix = name + length - 4;
    if (length <= 4 || !starts_with(suffix, "_[") || suffix[3] != ']' || !strchr("kjiw", suffix[2]))
        return;
    place->kind = suffix[2] == 'k' ? FRAME_KERNEL : suffix[2] == 'j' ? FRAME_JIT : FRAME_NATIVE;
    place->is_inlined = suffix[2] == 'i';
    *suffix = '\0';
}

/* The bracket that matches the last character, with a space before it. A path may hold brackets
 * too. */
static char *find_place(char *name)
{
    size_t open = 0;
    for (char *at = name + strlen(name); at-- > name + 2;) {
        open += (*at == ')') - (*at == '(');
        if (!open)
            return *at == '(' && at[-1] == ' ' ? at : NULL;
    }
    return NULL;
}

/* NAME (FILE[:LINE]) or NAME (LIBRARY) */
static void take_place(char *name, struct place_spec *place, struct line_spec *line)
{
    static const char *const libraries[] = {".dll", ".DLL", ".pyd", ".so", ".dylib", ".exe", NULL};
    static const char *const sources[] = {".c",  ".cc", ".cpp", ".h", ".hpp",
                                          ".rs", ".go", ".js",  NULL};
    char *bracket = find_place(name), *end = name + strlen(name) - 1;
    if (!bracket)
        return;
    char *path = bracket + 1, *colon = strrchr(path, ':');
    bool has_line = colon && colon + 1 < end && end - colon <= 10 &&
                    colon + 1 + strspn(colon + 1, "0123456789") == end;
    char *path_end = has_line ? colon : end, cut = *path_end;
    *path_end = '\0';
    bool is_script = printed_is_script(path);
    if (has_ending(path, libraries) || strstr(path, ".so.")) {
        place->module = path;
    } else if (is_script || has_ending(path, sources) || (has_line && strchr(path, '.'))) {
        line->file = path;
        line->number = has_line ? (uint32_t)strtoul(colon + 1, NULL, 10) : 0;
        place->kind = is_script && place->kind == FRAME_NATIVE ? FRAME_INTERPRETER : place->kind;
    } else {
        *path_end = cut;
        return;
    }
    bracket[-1] = '\0';
}

static bool is_marker(const char *name)
{
    return same_text(name, TRUNCATION_MARK) || same_text(name, "-") || same_text(name, "--") ||
           starts_with(name, "[Missed ");
}

pconv_error *collapsed_describe_frame(void *context, pconv_builder *builder, const char *text,
                                      bool is_leaf, uint32_t *frame)
{
    (void)context;
    AUTO_FREE char *name = strdup(text);
    TRY_ALLOC(name);
    struct place_spec place = {.kind = is_marker(name) ? FRAME_MARKER : FRAME_NATIVE};
    struct line_spec line = {name};
    take_suffix(name, &place);
    take_place(name, &place, &line);

    char *digits = name;
    uint64_t address;
    bool is_address = starts_with(name, "0x") && scan_hex(&digits, &address) && !*digits;
    if (is_address && !place.module && builder_can_place_addresses(builder))
        return builder_add_address(builder, UNKNOWN, address >> 63 ? SIDE_KERNEL : SIDE_USER,
                                   address, !is_leaf, frame);

    AUTO_FREE struct text written = {0}, readable = {0};
    if (builder->options->demangle) {
        name_add_readable(&readable, name);
        line.function = text_string(&readable);
    }
    text_format(&written, "%s%s", line.function, text + strlen(name));
    TRY(text_error(readable.failed ? &readable : &written));
    place.written = same_text(text, name) ? NULL : written.data;
    return builder_add_named_frame(builder, &place, &line, 1, frame);
}
