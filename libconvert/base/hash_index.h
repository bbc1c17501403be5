/* A hash index over items that are stored elsewhere and known by number. A zeroed one is empty. */
#pragma once

#include "base/error.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

struct index_slot {
    uint32_t hash;
    uint32_t id_plus_one; /* 0 in a free slot */
};

struct index {
    struct index_slot *slots;
    size_t capacity; /* a power of two, or 0 */
    size_t count;
};

static inline uint32_t hash_bytes(const void *bytes, size_t size)
{
    return (uint32_t)XXH3_64bits(bytes, size);
}

/* Walks the items whose hash is equal; the caller compares their keys. */
struct index_probe {
    const struct index *index;
    uint32_t hash;
    size_t position;
};

static inline struct index_probe index_probe(const struct index *index, uint32_t hash)
{
    return (struct index_probe){index, hash, hash};
}

/* The next candidate, or NO_ID. */
static inline uint32_t index_next(struct index_probe *probe)
{
    const struct index *index = probe->index;
    if (!index->slots)
        return NO_ID;
    for (;;) {
        struct index_slot slot = index->slots[probe->position++ & (index->capacity - 1)];
        if (!slot.id_plus_one || slot.hash == probe->hash)
            return slot.id_plus_one - 1;
    }
}

PREFETCHER void index_prefetch(const struct index *index, uint32_t hash)
{
    if (index->slots)
        __builtin_prefetch(&index->slots[hash & (index->capacity - 1)]);
}

MUST_CHECK pconv_error *index_add(struct index *index, uint32_t hash, size_t id);

/* Makes room for more items at once, where adding them one by one would grow it several times. */
MUST_CHECK pconv_error *index_reserve(struct index *index, size_t extra);

/* Removes all items. The memory is kept for reuse, unless it was mostly empty. */
void index_clear(struct index *index);

void index_deinit(struct index *index);
