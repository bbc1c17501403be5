/*
 * A table is a VEC whose items are distinct, and are numbered in the order of their arrival. To
 * intern an item is to add it unless its key is there already. A zeroed table is empty.
 *
 * TABLE(type, member) says that an item's key runs from its start through that member. Keys are
 * compared as memory, so they must hold no padding; tests/ checks that. Where a key is a single
 * member, a pointer to a value of that type serves as the key.
 */
#pragma once

#include "base/hash_index.h"
#include "base/vec.h"

/* The size of a struct's first members, through this one. */
#define KEY_THROUGH(type, member) (offsetof(type, member) + sizeof((type *)0)->member)

#define TABLE(type, last_of_key)                                                          \
    struct {                                                                              \
        union {                                                                           \
            type *items;                                                                  \
            char (*key)[KEY_THROUGH(type, last_of_key)]; /* only its type is ever used */ \
        };                                                                                \
        size_t count, capacity;                                                           \
        struct index index;                                                               \
    }

#define table_hash(table, item) hash_bytes(item, sizeof *(table)->key)

/* The id of the item with this key, or NO_ID. */
#define table_find(table, item) table_find_hashed(table, item, table_hash(table, item))

#define table_find_hashed(table, item, hash)                                    \
    table_search(&(table)->index, (table)->items, sizeof *(table)->items, item, \
                 sizeof *(table)->key, hash)

/* Adds a copy of *item unless its key is there already, and sets *id. Returns an error. */
#define table_intern(table, item, id) table_intern_hashed(table, item, table_hash(table, item), id)

#define table_intern_hashed(table, item, hash, id)                                    \
    ({                                                                                \
        pconv_error *intern_error_ = NULL;                                            \
        uint32_t intern_hash_ = (hash);                                               \
        uint32_t intern_id_ = table_find_hashed(table, item, intern_hash_);           \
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
