#include "formats/flamegraph/labels.h"

#include <ctype.h>

#define ELLIPSIS "\xe2\x80\xa6"

static bool follows_word(const char *name, const char *at)
{
    return at > name && (isalnum((unsigned char)at[-1]) || strchr("_>)]$", at[-1]));
}

static bool is_operator(const char *name, const char *at)
{
    if (!starts_with(at, "operator") || follows_word(name, at))
        return false;
    char next = at[strlen("operator")];
    return !isalnum((unsigned char)next) && next != '_';
}

static const char *skip_brackets(const char *at)
{
    char opening = *at, closing = opening == '<' ? '>' : ')';
    for (size_t open = 0; *at; at++)
        if (!(open += (*at == opening) - (*at == closing)))
            return at + 1;
    return NULL;
}

void label_add_short(struct text *text, const char *name)
{
    size_t start = text->size, after_space = start;
    bool has_parameters = false;
    for (const char *at = name, *end, *operator_end = NULL; *at;) {
        if (is_operator(name, at)) {
            size_t length =
                strlen("operator") +
                (starts_with(at, "operator()") ? 2 : strcspn(at + strlen("operator"), "("));
            text_add_bytes(text, at, length);
            operator_end = at += length;
        } else if ((*at == '<' || *at == '(') && (end = skip_brackets(at))) {
            bool is_dropped = follows_word(name, at) || at == operator_end;
            has_parameters |= is_dropped && *at == '(';
            text_add_bytes(text, at, is_dropped ? 0 : (size_t)(end - at));
            at = is_dropped && starts_with(end, " const") ? end + strlen(" const") : end;
        } else {
            text_add_char(text, *at);
            after_space = *at++ == ' ' && !has_parameters ? text->size : after_space;
        }
    }
    if (has_parameters && !text->failed && after_space < text->size) {
        memmove(text->data + start, text->data + after_space, text->size - after_space);
        text->size -= after_space - start;
    }
}

/* East Asian characters and emoji, from U+3000 on, take two columns. */
static size_t columns_of_byte(char byte)
{
    return (uint8_t)byte >= 0xe3 ? 2 : ((uint8_t)byte & 0xc0) != 0x80;
}

static size_t columns_of(const char *string)
{
    size_t columns = 0;
    while (*string)
        columns += columns_of_byte(*string++);
    return columns;
}

void label_add_fitted(struct text *text, const char *name, const char *short_name, size_t columns)
{
    const char *shown = columns_of(name) <= columns ? name : short_name;
    size_t needed = columns_of(shown);
    bool is_bracketed = *short_name == '[', follows_space = false;
    for (const char *at = shown; needed > columns && *at; at++) {
        /* After a space, dots and slashes belong to a file, as in "parse (util.c:12)". */
        follows_space |= *at == ' ';
        size_t separator = starts_with(at, "::")
                               ? 2
                               : (*at == '.' || *at == '/') && !is_bracketed && !follows_space;
        if (!separator || !at[separator])
            continue;
        follows_space = false;
        for (at += separator - 1; shown <= at; shown++)
            needed -= columns_of_byte(*shown);
    }
    size_t length = 0;
    for (size_t used = needed > columns;
         shown[length] && (used += columns_of_byte(shown[length])) <= columns;)
        length++;
    AUTO_FREE char *cut = strndup(shown, length);
    text->failed |= !cut;
    text_add_xml(text, cut ? cut : "");
    text_add(text, shown[length] ? ELLIPSIS : "");
}

void text_add_xml(struct text *text, const char *string)
{
    for (;; string++) {
        size_t plain = strcspn(string, "<>&\xef");
        text_add_bytes(text, string, plain);
        if (!*(string += plain))
            return;
        /* U+FFFE and U+FFFF are valid UTF-8, and forbidden in XML. */
        bool is_forbidden =
            starts_with(string, "\xef\xbf\xbe") || starts_with(string, "\xef\xbf\xbf");
        text_add(text, *string == '<'   ? "&lt;"
                       : *string == '>' ? "&gt;"
                       : *string == '&' ? "&amp;"
                       : is_forbidden   ? "\xef\xbf\xbd"
                                        : "\xef");
        string += is_forbidden ? 2 : 0;
    }
}
