/*
 * OCaml's names are "caml", a module, a separator, a function and a number. The separator is __ up
 * to version 5.0 and a dot from 5.1 on. A byte that an assembler would refuse is $ and two digits.
 */
#include "symbols/demangle.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/*
 * Whether it is a module's own code, or has a number. The number is shown, since names leave out
 * inner modules and enclosing functions, and nothing else tells one `loop` from another.
 */
static bool is_function(const char *name)
{
    if (same_text(name, "entry") || ends_with(name, "__entry"))
        return true;
    const char *number = strrchr(name, '_');
    return number && number > name && number[1] && !number[1 + strspn(number + 1, DIGITS)] &&
           !strspn(name, DIGITS);
}

/* Returns -1 for what is no escape. Bytes past ASCII came with the dot. */
static int unescape(const char *at, bool has_dot)
{
    char digits[] = {at[1], at[1] ? at[2] : '\0', '\0'};
    int byte = strspn(digits, HEX_DIGITS) == 2 ? (int)strtol(digits, NULL, 16) : -1;
    return byte < ' ' || (byte > '~' && !has_dot) ? -1 : byte;
}

bool demangle_ocaml(const char *name, struct text *text)
{
    name += strlen("caml");
    const char *dot = strchr(name, '.'), *separator = dot ? dot : strstr(name, "__");
    if (!separator || name[strspn(name, LETTERS DIGITS "_.$")])
        return false;
    const char *function = separator + (dot ? 1 : 2);
    if (!is_function(function))
        return false;
    size_t size = text->size;
    for (const char *at = name; *at; at++) {
        /* Libraries prefix their modules with __, which older versions cannot tell from the rest.
         */
        bool is_separator = !dot && at == separator;
        if (starts_with(at, "__") && (!dot || at < dot) && at != function && at[2])
            is_separator |= at[2] == '$' || strchr(LETTERS, at[2]);
        int byte = *at == '$' ? unescape(at, dot) : is_separator ? '.' : *at;
        if (byte < 0) {
            text->size = size;
            return false;
        }
        text_add_char(text, (char)byte);
        at += *at == '$' ? 2 : is_separator;
    }
    return true;
}
