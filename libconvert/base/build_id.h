/* Build ids, as perf stores them: at most 20 bytes, and in old recordings padded with zeros. */
#pragma once

#include "base/scan.h"

#define BUILD_ID_MAX 20

struct build_id {
    uint8_t bytes[BUILD_ID_MAX]; /* zero past `size` */
    uint32_t size;               /* 0 when there is none */
};

struct build_id_text {
    char hex[2 * BUILD_ID_MAX + 1];
};

static inline struct build_id build_id_from(const void *bytes, size_t size)
{
    struct build_id id = {.size = (uint32_t)MIN(size, BUILD_ID_MAX)};
    memcpy(id.bytes, bytes, id.size);
    return id;
}

/* Returns an empty id unless the first `length` characters are pairs of hex digits. */
static inline struct build_id build_id_parse(const char *text, size_t length)
{
    struct build_id id = {.size = (uint32_t)MIN(length / 2, BUILD_ID_MAX)};
    if (length % 2 || strspn(text, "0123456789abcdefABCDEF") < length)
        return (struct build_id){0};
    for (size_t i = 0; i < 2 * (size_t)id.size; i++)
        id.bytes[i / 2] = (uint8_t)(id.bytes[i / 2] << 4 | hex_digit(text[i]));
    return id;
}

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->size && b->size && memcmp(a->bytes, b->bytes, BUILD_ID_MAX) == 0;
}

static inline struct build_id_text build_id_text(const struct build_id *id)
{
    struct build_id_text text = {{0}};
    for (size_t i = 0; i < id->size; i++) {
        text.hex[2 * i] = "0123456789abcdef"[id->bytes[i] >> 4];
        text.hex[2 * i + 1] = "0123456789abcdef"[id->bytes[i] & 15];
    }
    return text;
}
