#include "base/text.h"

#include <stdio.h>

char *text_grow(struct text *text, size_t extra)
{
    char *data = NULL;
    size_t capacity = MAX(MAX(text->size + extra + 1, text->capacity * 2), 64);
    if (!text->failed && extra < SIZE_MAX / 2)
        data = realloc(text->data, capacity);
    if (!data) {
        text->failed = true;
        return NULL;
    }
    text->data = data;
    text->capacity = capacity;
    return data + text->size;
}

const char *text_string(struct text *text)
{
    char *end = text_room(text, 0);
    if (!end || text->failed)
        return "";
    *end = '\0';
    return text->data;
}

void text_add_unsigned(struct text *text, uint64_t number)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    text_add_bytes(text, first, (size_t)(digits + sizeof digits - first));
}

static uint64_t add_sign(struct text *text, int64_t number)
{
    if (number < 0)
        text_add_char(text, '-');
    return magnitude_of(number);
}

void text_add_signed(struct text *text, int64_t number)
{
    text_add_unsigned(text, add_sign(text, number));
}

void text_add_grouped(struct text *text, int64_t number)
{
    uint64_t magnitude = add_sign(text, number), group = 1;
    while (magnitude / group >= 1000)
        group *= 1000;
    text_add_unsigned(text, magnitude / group);
    while (group /= 1000)
        text_format(text, ",%03u", (unsigned)(magnitude / group % 1000));
}

void text_add_hex(struct text *text, uint64_t number)
{
    char digits[16], *first = digits + sizeof digits;
    do
        *--first = "0123456789abcdef"[number & 15];
    while (number >>= 4);
    text_add_bytes(text, first, (size_t)(digits + sizeof digits - first));
}

void text_vformat(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *room = length < 0 ? NULL : text_room(text, (size_t)length);
    if (room)
        text->size += (size_t)vsnprintf(room, (size_t)length + 1, format, arguments);
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

/* The length of the valid character at the start of a terminated string, or 0. */
static size_t decode_utf8(const uint8_t *bytes, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = bytes[0];
    if (*code < 0x80)
        return 1;
    if (*code < 0xc0 || *code > 0xf7)
        return 0;
    size_t length = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

size_t utf8_length(const char *string)
{
    uint32_t code;
    size_t valid = 0;
    for (size_t length = 1; string[valid] && length; valid += length)
        length = decode_utf8((const uint8_t *)string + valid, &code);
    return valid;
}

enum escaping {
    ESCAPE_NOTHING,
    ESCAPE_CONTROLS,
    ESCAPE_JSON,
};

static void add_escaped(struct text *text, const char *string, enum escaping escaping)
{
    const uint8_t *at = (const uint8_t *)string;
    for (;;) {
        const uint8_t *run = at;
        while (*at >= ' ' && *at < 0x7f && *at != '"' && *at != '\\')
            at++;
        text_add_bytes(text, run, (size_t)(at - run));
        if (!*at)
            return;
        uint32_t code;
        size_t length = decode_utf8(at, &code);
        bool control = code < ' ' || (code >= 0x7f && code < 0xa0);
        bool ends_line = code == 0x2028 || code == 0x2029;
        if (!length)
            text_add(text, REPLACEMENT_CHARACTER);
        else if (escaping == ESCAPE_CONTROLS && control)
            text_format(text, "\\x%02x", code);
        else if (escaping != ESCAPE_NOTHING && (control || ends_line))
            text_format(text, "\\u%04x", code);
        else if (escaping == ESCAPE_JSON && (code == '"' || code == '\\'))
            text_format(text, "\\%c", (char)code);
        else
            text_add_bytes(text, at, length);
        at += length ? length : 1;
    }
}

void text_add_utf8(struct text *text, const char *string)
{
    add_escaped(text, string, ESCAPE_NOTHING);
}

void text_add_printable(struct text *text, const char *string)
{
    add_escaped(text, string, ESCAPE_CONTROLS);
}

void text_add_json(struct text *text, const char *string)
{
    text_add_char(text, '"');
    add_escaped(text, string, ESCAPE_JSON);
    text_add_char(text, '"');
}
