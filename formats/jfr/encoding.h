/* How JFR writes numbers and strings. */
#pragma once

#include "base/cursor.h"
#include "base/text.h"

/* Seven bits in each byte, from the lowest, except that a ninth byte has eight. */
static inline uint64_t jfr_number(struct cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return number | (uint64_t)cursor_u8(cursor) << 56;
}

/* A string's first byte. */
enum {
    STRING_NULL,
    STRING_EMPTY,
    STRING_CONSTANT, /* a key follows */
    STRING_UTF8,
    STRING_UTF16,
    STRING_LATIN1,
};

void jfr_skip_string(struct cursor *cursor);
/* Appends it as UTF-8. One that is a constant's key adds nothing. */
MUST_CHECK pconv_error *jfr_take_string(struct cursor *cursor, struct text *text);
