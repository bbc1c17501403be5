#include "symbols/jit/java.h"

static const char *const primitives[] = {
    ['B'] = "byte", ['C'] = "char",  ['D'] = "double", ['F'] = "float",   ['I'] = "int",
    ['J'] = "long", ['S'] = "short", ['V'] = "void",   ['Z'] = "boolean",
};

/* The two notations swap these marks. The rarer one comes before a hidden class's address. */
static void add_class(struct text *text, const char *start, const char *end)
{
    for (const char *at = start; at < end; at++)
        text_add_char(text, (char)(*at == '/' ? '.' : *at == '.' ? '/' : *at));
}

/* Returns what follows the type, or NULL if there is none. */
static const char *add_type(struct text *text, const char *at)
{
    size_t dimensions = strspn(at, "[");
    at += dimensions;
    unsigned char letter = (unsigned char)*at;
    const char *last = letter == 'L' ? strchr(at, ';') : at;
    if (letter == 'L' && last)
        add_class(text, at + 1, last);
    else if (letter < COUNT_OF(primitives) && primitives[letter])
        text_add(text, primitives[letter]);
    else
        return NULL;
    while (dimensions--)
        text_add(text, "[]");
    return last + 1;
}

bool java_is_descriptor(const char *name)
{
    const char *class_end = *name == 'L' ? strchr(name, ';') : NULL;
    const char *open = class_end ? strrchr(class_end, '(') : NULL;
    const char *close = open ? strchr(open, ')') : NULL;
    return close && close[1] && open > class_end + 1;
}

bool java_add_method(struct text *text, const char *descriptor)
{
    const char *class_end = strchr(descriptor, ';'), *open = strrchr(class_end, '(');
    const char *close = strchr(open, ')'), *at = add_type(text, close + 1);
    if (!at || *at)
        return false;
    text_add_char(text, ' ');
    add_class(text, descriptor + 1, class_end);
    text_add_char(text, '.');
    /* Some agents put a "." or a "::" before the method. */
    const char *method = class_end + 1 + strspn(class_end + 1, ".:");
    text_add_bytes(text, method, (size_t)(open + 1 - method));
    for (at = open + 1; at && at < close;) {
        text_add(text, at == open + 1 ? "" : ", ");
        at = add_type(text, at);
    }
    text_add_char(text, ')');
    return at == close;
}
