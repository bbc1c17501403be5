/*
 * A growing run of bytes. Running out of memory sets `failed` and makes later calls do nothing,
 * so a writer adds all its pieces and checks once. A zeroed text is empty; free its data, or
 * declare it AUTO_FREE.
 */
#pragma once

#include "base/error.h"

#include <stdarg.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

struct text {
    char *data;
    size_t size, capacity;
    bool failed;
};

char *text_grow(struct text *text, size_t extra);

/* Where `extra` more bytes may be written, or NULL. The caller then adds to `size`. */
static inline char *text_room(struct text *text, size_t extra)
{
    return LIKELY(text->capacity - text->size > extra) ? text->data + text->size
                                                       : text_grow(text, extra);
}

static inline void text_add_bytes(struct text *text, const void *bytes, size_t size)
{
    char *room = text_room(text, size);
    if (room && size) {
        memcpy(room, bytes, size);
        text->size += size;
    }
}

static inline void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string));
}

static inline void text_add_char(struct text *text, char character)
{
    text_add_bytes(text, &character, 1);
}

void text_add_unsigned(struct text *text, uint64_t number);
void text_add_signed(struct text *text, int64_t number);

/* Writes the number with commas between thousands. */
void text_add_grouped(struct text *text, int64_t number);

/* Writes lower-case digits, without "0x". */
void text_add_hex(struct text *text, uint64_t number);

PRINTF_LIKE(2, 3) void text_format(struct text *text, const char *format, ...);
PRINTF_LIKE(2, 0) void text_vformat(struct text *text, const char *format, va_list arguments);

/* How many bytes at the start of the string are valid UTF-8. */
size_t utf8_length(const char *string);

/* Bytes that are not valid UTF-8 become U+FFFD, here and in the next two. */
void text_add_utf8(struct text *text, const char *string);

/* Control characters become visible escapes, so the result is one line and safe on a terminal. */
void text_add_printable(struct text *text, const char *string);

/* A JSON string, with its quotes. */
void text_add_json(struct text *text, const char *string);

/* Returns the content as a C string, or "" if memory ran out. Valid until the text changes. */
const char *text_string(struct text *text);

MUST_CHECK static inline pconv_error *text_error(const struct text *text)
{
    return text->failed ? error_no_memory() : NULL;
}
