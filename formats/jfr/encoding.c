#include "formats/jfr/encoding.h"

#include "io/recode.h"

void jfr_skip_string(struct cursor *cursor)
{
    uint8_t kind = cursor_u8(cursor);
    uint64_t length = kind >= STRING_CONSTANT ? jfr_number(cursor) : 0;
    if (kind == STRING_UTF8 || kind == STRING_LATIN1)
        cursor_take(cursor, length);
    for (; kind == STRING_UTF16 && length && !cursor->overrun; length--)
        jfr_number(cursor);
    if (kind > STRING_LATIN1)
        cursor_fail(cursor);
}

pconv_error *jfr_take_string(struct cursor *cursor, struct text *text)
{
    struct cursor string = *cursor;
    jfr_skip_string(cursor);
    uint8_t kind = cursor_u8(&string);
    if (cursor->overrun || kind < STRING_UTF8)
        return NULL;
    size_t length = (size_t)jfr_number(&string);
    if (kind == STRING_UTF8) {
        text_add_bytes(text, string.at, length);
        return text_error(text);
    }
    AUTO_FREE struct text wide = {0};
    uint16_t all_bits = 0, byte_order_mark = 0xfeff;
    size_t start = text->size;
    text_add_bytes(&wide, &byte_order_mark, sizeof byte_order_mark);
    while (length--) {
        uint16_t unit = kind == STRING_LATIN1 ? cursor_u8(&string) : (uint16_t)jfr_number(&string);
        text_add_bytes(&wide, &unit, sizeof unit);
        text_add_char(text, (char)unit);
        all_bits |= unit;
    }
    if (all_bits >= 0x80 && !text->failed) {
        TRY(text_error(&wide));
        TRY(text_recode(&wide, NULL));
        text->size = start;
        text_add_bytes(text, wide.data, wide.size);
    }
    return text_error(text);
}
