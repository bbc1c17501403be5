/* Interned strings, numbered in order of arrival. String 0 is empty. A zeroed pool is ready. */
#pragma once

#include "base/arena.h"
#include "base/hash_index.h"
#include "base/vec.h"

struct pooled_string {
    const char *text; /* terminated, and never moves */
    size_t length;
};

struct string_pool {
    VEC(struct pooled_string) strings; /* string n is item n - 1 */
    struct index index;
    struct arena arena;
};

MUST_CHECK pconv_error *pool_intern_bytes(struct string_pool *pool, const char *text, size_t length,
                                          uint32_t *id);

/* NULL counts as the empty string. */
MUST_CHECK static inline pconv_error *pool_intern(struct string_pool *pool, const char *text,
                                                  uint32_t *id)
{
    return pool_intern_bytes(pool, text, text ? strlen(text) : 0, id);
}

/* NO_ID if the pool does not hold it. */
uint32_t pool_find(const struct string_pool *pool, const char *text);

static inline const char *pool_text(const struct string_pool *pool, uint32_t id)
{
    return id ? pool->strings.items[id - 1].text : "";
}

static inline size_t pool_length(const struct string_pool *pool, uint32_t id)
{
    return id ? pool->strings.items[id - 1].length : 0;
}

static inline size_t pool_count(const struct string_pool *pool)
{
    return pool->strings.count + 1;
}

void pool_deinit(struct string_pool *pool);
