#include "base/go_pattern.h"

#include "base/text.h"

#include <ctype.h>

#define DEEPEST_GROUPS 32
/* regcomp expands x{n} to n copies of x, and can need memory for the square of their number. */
#define MOST_ATOMS 4096

/* The members of \d, \w and \s; NULL for any other letter. */
static const char *class_of(char letter)
{
    return letter == 'd'   ? "0-9"
           : letter == 'w' ? "0-9A-Za-z_"
           : letter == 's' ? " \t\n\f\r"
                           : NULL;
}

/* These two translate one item and return the text after it, or NULL if POSIX lacks it. */
static const char *add_brackets(struct text *posix, const char *at)
{
    const char *first = at + 1 + (at[1] == '^');
    text_add_bytes(posix, at, (size_t)(first - at));
    for (at = first; *at && (*at != ']' || at == first); at++) {
        const char *class_end = starts_with(at, "[:") ? strstr(at, ":]") : NULL;
        if (class_end) {
            text_add_bytes(posix, at, (size_t)(class_end + 2 - at));
            at = class_end + 1;
        } else if (*at != '\\') {
            text_format(posix, *at == '[' ? "[.%c.]" : "%c", *at);
        } else if (class_of(*++at)) {
            text_add(posix, class_of(*at));
        } else if (ispunct((unsigned char)*at)) {
            text_format(posix, "[.%c.]", *at);
        } else {
            return NULL;
        }
    }
    text_add_char(posix, ']');
    return *at ? at + 1 : NULL;
}

static const char *add_escape(struct text *posix, const char *at)
{
    char letter = at[1];
    const char *members = class_of((char)tolower((unsigned char)letter));
    if (members)
        text_format(posix, "[%s%s]", isupper((unsigned char)letter) ? "^" : "", members);
    else if (letter && strchr("bB\\.+*?()|[{^$", letter))
        text_add_bytes(posix, at, 2);
    else if (ispunct((unsigned char)letter) || letter == ' ')
        text_add_char(posix, letter);
    else
        return NULL;
    return at + 2;
}

/* Returns the length of an operator such as * or {2,5}, or 0. Sets *copies to its expansion. */
static size_t measure_repetition(const char *at, size_t *copies)
{
    *copies = *at == '+' ? 2 : 1;
    if (*at == '*' || *at == '+' || *at == '?')
        return 1;
    if (*at != '{' || !isdigit((unsigned char)at[1]))
        return 0;
    char *end;
    *copies = strtoul(at + 1, &end, 10);
    if (*end == ',' && isdigit((unsigned char)*++end))
        *copies = strtoul(end, &end, 10);
    *copies = MIN(*copies, MOST_ATOMS) + 1;
    return *end == '}' ? (size_t)(end + 1 - at) : 0;
}

static bool translate(struct text *posix, const char *at)
{
    size_t before_group[DEEPEST_GROUPS], depth = 0, atoms = 0, last = 0;
    while (at && *at && atoms <= MOST_ATOMS) {
        size_t copies, length = measure_repetition(at, &copies);
        if (length) {
            if (!last)
                return false;
            text_add_bytes(posix, at, length);
            atoms += last * (copies - 1) + 1;
            last = 0;
            at += length + (at[length] == '?'); /* a lazy repetition matches the same whole texts */
            continue;
        }
        if ((*at == '(' && depth == DEEPEST_GROUPS) || (*at == ')' && !depth))
            return false;
        if (*at == '(')
            before_group[depth++] = atoms;
        atoms++;
        last = *at == ')' ? atoms - before_group[--depth] : *at != '(' && *at != '|';
        if (*at == '[') {
            at = add_brackets(posix, at);
        } else if (*at == '\\') {
            at = add_escape(posix, at);
        } else {
            text_format(posix, *at == '{' ? "\\%c" : "%c", *at);
            at += starts_with(at, "(?:") ? strlen("(?:") : 1;
        }
    }
    return at && atoms <= MOST_ATOMS;
}

pconv_error *go_pattern_compile(struct pattern *pattern, const char *text)
{
    AUTO_FREE struct text posix = {0};
    bool ignores_case = starts_with(text, "(?i)");
    text_add(&posix, ignores_case ? "(?i)^(" : "^(");
    if (!translate(&posix, text + (ignores_case ? strlen("(?i)") : 0)))
        return error_new(PCONV_ERROR_USAGE,
                         "the pattern is malformed, too large, or has syntax that POSIX lacks");
    text_add(&posix, ")$");
    text_string(&posix);
    TRY(text_error(&posix));
    return pattern_compile(pattern, posix.data);
}
