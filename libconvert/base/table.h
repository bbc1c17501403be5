/*
 * Interning tables: a VEC whose items are distinct, numbered in order of arrival.
 *
 * An item's key is its first key_size bytes, compared as memory, so the key's fields must leave
 * no padding. A zeroed table is empty.
 */
#pragma once

#include "base/hash_index.h"
#include "base/vec.h"

#define TABLE(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
        struct index index;     \
    }

/* The size of a key that ends with this field. */
#define KEY_THROUGH(type, field) (offsetof(type, field) + sizeof((type *)0)->field)

/* The id of the item with this key, or NO_ID. */
#define table_find(table, key, key_size) \
    table_find_hashed(table, key, key_size, hash_bytes(key, key_size))

#define table_find_hashed(table, key, key_size, hash) \
    table_search(&(table)->index, (table)->items, sizeof *(table)->items, key, key_size, hash)

/* Adds a copy of *item unless its key is there already, and sets *id. Returns an error. */
#define table_intern(table, item, key_size, id) \
    table_intern_hashed(table, item, key_size, hash_bytes(item, key_size), id)

#define table_intern_hashed(table, item, key_size, hash, id)                          \
    ({                                                                                \
        pconv_error *intern_error_ = NULL;                                            \
        uint32_t intern_hash_ = (hash);                                               \
        uint32_t intern_id_ = table_find_hashed(table, item, key_size, intern_hash_); \
        if (intern_id_ == NO_ID) {                                                    \
            intern_id_ = (uint32_t)(table)->count;                                    \
            intern_error_ = vec_push(table, *(item));                                 \
            if (!intern_error_)                                                       \
                intern_error_ = index_add(&(table)->index, intern_hash_, intern_id_); \
        }                                                                             \
        *(id) = intern_id_;                                                           \
        intern_error_;                                                                \
    })

/* Makes room for `extra` more items. Returns an error. */
#define table_reserve(table, extra)                                              \
    ({                                                                           \
        pconv_error *reserve_error_ = vec_reserve(table, extra);                 \
        reserve_error_ ? reserve_error_ : index_reserve(&(table)->index, extra); \
    })

#define table_bytes(table) (vec_bytes(table) + (table)->index.capacity * sizeof(struct index_slot))
#define table_clear(table) ((table)->count = 0, index_clear(&(table)->index))

#define table_deinit(table) (free((table)->items), index_deinit(&(table)->index))

static inline uint32_t table_search(const struct index *index, const void *items, size_t item_size,
                                    const void *key, size_t key_size, uint32_t hash)
{
    struct index_probe probe = index_probe(index, hash);
    uint32_t id = items ? index_next(&probe) : NO_ID;
    while (id != NO_ID && memcmp((const char *)items + id * item_size, key, key_size) != 0)
        id = index_next(&probe);
    return id;
}
