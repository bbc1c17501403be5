#include "formats/common/short_names.h"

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

/* The length of what follows the word "operator", without any template arguments. */
static size_t operator_length(const char *at)
{
    static const char *const signs[] = {"<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<="};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (starts_with(at, signs[i]))
            return strlen(signs[i]);
    return *at == '<' ? 1 : strcspn(at, *at == ' ' ? "(" : "(< ");
}

static const char *skip_brackets(const char *at)
{
    char opening = *at, closing = opening == '<' ? '>' : ')';
    for (size_t open = 0; *at; at++)
        if (!(open += (*at == opening) - (*at == closing)))
            return at + 1;
    return NULL;
}

/*
 * A JVM's agents write methods as class files do: Ljava/lang/Thread;.run(I)V, which may be cut off
 * anywhere. Collapsed text has a colon for each semicolon. Returns false for any other name.
 */
static bool add_short_java(struct text *text, const char *name)
{
    size_t class = strcspn(name, ";: (");
    const char *mark = name + class;
    bool is_descriptor = *name == 'L' && *mark == ';';
    if (!is_descriptor && !starts_with(mark, ":.") && !starts_with(mark, ":::"))
        return false;
    bool has_prefix = is_descriptor ||
                      (*name == 'L' && islower((unsigned char)name[1]) && memchr(name, '/', class));
    const char *method = mark + strspn(mark, ";:.");
    text_add_bytes(text, name + has_prefix, class - has_prefix);
    text_add(text, *method ? "." : "");
    text_add_bytes(text, method, strcspn(method, "( "));
    return true;
}

size_t name_add_short(struct text *text, const char *name)
{
    if (add_short_java(text, name))
        return 0;
    size_t start = text->size, after_space = start, result_type = 0;
    bool has_parameters = false;
    for (const char *at = name, *end, *operator_end = NULL; *at;) {
        if (is_operator(name, at)) {
            size_t length = strlen("operator") + operator_length(at + strlen("operator"));
            text_add_bytes(text, at, length);
            operator_end = at += length + starts_with(at + length, " <");
        } else if ((*at == '<' || *at == '(') && (end = skip_brackets(at))) {
            bool is_dropped = follows_word(name, at) || at == operator_end;
            has_parameters |= is_dropped && *at == '(';
            text_add_bytes(text, at, is_dropped ? 0 : (size_t)(end - at));
            at = is_dropped && starts_with(end, " const") ? end + strlen(" const") : end;
        } else {
            text_add_char(text, *at);
            if (*at++ == ' ' && !has_parameters) {
                after_space = text->size;
                result_type = (size_t)(at - name);
            }
        }
    }
    if (!has_parameters || text->failed || after_space == text->size)
        return 0;
    memmove(text->data + start, text->data + after_space, text->size - after_space);
    text->size -= after_space - start;
    return result_type;
}

/* East Asian characters and emoji, from U+3000 on, take two columns. */
static size_t columns_of_byte(char byte)
{
    return (uint8_t)byte >= 0xe3 ? 2 : ((uint8_t)byte & 0xc0) != 0x80;
}

size_t columns_of(const char *string)
{
    size_t columns = 0;
    while (*string)
        columns += columns_of_byte(*string++);
    return columns;
}

void name_add_fitted(struct text *text, const char *name, const char *short_name, size_t columns)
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
    text_add_bytes(text, shown, length);
    text_add(text, shown[length] ? ELLIPSIS : "");
}
