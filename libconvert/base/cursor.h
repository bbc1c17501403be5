/*
 * The one way to read untrusted bytes. A read past the end gives zero, empties the cursor and
 * sets `overrun`, so a parser reads a whole structure and checks once.
 */
#pragma once

#include "base/common.h"

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

struct cursor {
    const uint8_t *at;
    size_t left;
    bool swap; /* the bytes are in the other byte order */
    bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size, bool swap)
{
    return (struct cursor){.at = bytes, .left = size, .swap = swap};
}

/* For hot loops, where copying a struct that was just written would stall the processor. */
static inline void cursor_set(struct cursor *cursor, const void *bytes, size_t size, bool swap)
{
    cursor->at = bytes;
    cursor->left = size;
    cursor->swap = swap;
    cursor->overrun = false;
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->left = 0;
    cursor->overrun = true;
}

/* Steps over `size` bytes and returns them. Returns NULL if fewer are left. */
static inline const uint8_t *cursor_take(struct cursor *cursor, uint64_t size)
{
    if (UNLIKELY(size > cursor->left)) {
        cursor_fail(cursor);
        return NULL;
    }
    const uint8_t *bytes = cursor->at;
    if (size)
        cursor->at += size;
    cursor->left -= size;
    return bytes;
}

static inline const uint8_t *cursor_take_array(struct cursor *cursor, uint64_t count,
                                               size_t item_size)
{
    uint64_t size;
    return cursor_take(cursor, __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* Steps over `size` bytes and returns a cursor over them. */
static inline struct cursor cursor_split(struct cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = cursor_take(cursor, size);
    return (struct cursor){bytes, bytes ? size : 0, cursor->swap, cursor->overrun};
}

static inline uint16_t load_u16(const uint8_t *bytes, bool swap)
{
    uint16_t value;
    memcpy(&value, bytes, sizeof value);
    return UNLIKELY(swap) ? __builtin_bswap16(value) : value;
}

static inline uint32_t load_u32(const uint8_t *bytes, bool swap)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return UNLIKELY(swap) ? __builtin_bswap32(value) : value;
}

static inline uint64_t load_u64(const uint8_t *bytes, bool swap)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return UNLIKELY(swap) ? __builtin_bswap64(value) : value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    const uint8_t *bytes = cursor_take(cursor, 1);
    return bytes ? *bytes : 0;
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    const uint8_t *bytes = cursor_take(cursor, 2);
    return bytes ? load_u16(bytes, cursor->swap) : 0;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    const uint8_t *bytes = cursor_take(cursor, 4);
    return bytes ? load_u32(bytes, cursor->swap) : 0;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    const uint8_t *bytes = cursor_take(cursor, 8);
    return bytes ? load_u64(bytes, cursor->swap) : 0;
}

/* An unsigned number of 4 or 8 bytes. */
static inline uint64_t cursor_word(struct cursor *cursor, size_t size)
{
    return size == 8 ? cursor_u64(cursor) : cursor_u32(cursor);
}

static inline uint64_t cursor_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = cursor_u8(cursor);
        if (shift < 64) {
            value |= (uint64_t)(byte & 0x7f) << shift;
            shift += 7;
        }
    } while (byte & 0x80);
    if (is_signed && shift < 64 && (byte & 0x40))
        value |= UINT64_MAX << shift;
    return value;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
    return cursor_leb128(cursor, false);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
    return (int64_t)cursor_leb128(cursor, true);
}

/* Reads a NUL-terminated string. Returns "" if it has no terminator. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *end = cursor->left ? memchr(cursor->at, 0, cursor->left) : NULL;
    if (!end) {
        cursor_fail(cursor);
        return "";
    }
    const char *string = (const char *)cursor->at;
    cursor_take(cursor, (size_t)(end - cursor->at) + 1);
    return string;
}
