#include "base/string_pool.h"

static inline uint32_t find(const struct string_pool *pool, const char *text, size_t length,
                            uint32_t hash)
{
    struct index_probe probe = index_probe(&pool->index, hash);
    uint32_t id;
    while ((id = index_next(&probe)) != NO_ID)
        if (pool_length(pool, id) == length && memcmp(pool_text(pool, id), text, length) == 0)
            break;
    return id;
}

uint32_t pool_find(const struct string_pool *pool, const char *text)
{
    size_t length = strlen(text);
    return length ? find(pool, text, length, hash_bytes(text, length)) : 0;
}

pconv_error *pool_intern_bytes(struct string_pool *pool, const char *text, size_t length,
                               uint32_t *id)
{
    *id = 0;
    if (!length)
        return NULL;
    uint32_t hash = hash_bytes(text, length);
    if ((*id = find(pool, text, length, hash)) != NO_ID)
        return NULL;
    struct pooled_string string = {arena_copy(&pool->arena, text, length), length};
    TRY_ALLOC(string.text);
    TRY(vec_push(&pool->strings, string));
    *id = (uint32_t)pool->strings.count;
    return index_add(&pool->index, hash, *id);
}

void pool_deinit(struct string_pool *pool)
{
    free(pool->strings.items);
    index_deinit(&pool->index);
    arena_deinit(&pool->arena);
}
