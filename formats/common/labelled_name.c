#include "formats/common/labelled_name.h"

#include "formats/common/symbol_text.h"
#include "model/paths.h"

static bool has_ending(const char *path, const char *const *endings)
{
    for (; *endings; endings++)
        if (ends_with(path, *endings))
            return true;
    return false;
}

bool label_take_place(char *text, struct place_spec *place, struct line_spec *line)
{
    static const char *const libraries[] = {".dll", ".DLL", ".pyd", ".so", ".dylib", ".exe", NULL};
    static const char *const sources[] = {".c",  ".cc", ".cpp", ".h", ".hpp",
                                          ".rs", ".go", ".js",  NULL};
    char *bracket = (char *)name_find_place(text), *end = text + strlen(text) - 1;
    if (!bracket)
        return false;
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
        return false;
    }
    bracket[-1] = '\0';
    return true;
}

bool label_take_austin_place(char *text, struct place_spec *place, struct line_spec *line)
{
    char *last = strrchr(text, ':'),
         *first = last ? memrchr(text, ':', (size_t)(last - text)) : NULL;
    if (!first || first + 1 == last || !last[1] || last[1 + strspn(last + 1, "0123456789")])
        return false;
    *first = '\0';
    if (!path_is_python(text)) {
        *first = ':';
        return false;
    }
    *last = '\0';
    line->function = first + 1;
    line->file = text;
    line->number = (uint32_t)strtoul(last + 1, NULL, 10);
    place->kind = FRAME_INTERPRETER;
    return true;
}
