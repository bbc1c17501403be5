/* Memory that never moves and is freed all at once. A zeroed arena is empty. */
#pragma once

#include "base/common.h"

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t room;
    size_t size; /* the total size of all blocks */
};

bool arena_grow(struct arena *arena, size_t size);

/* Returns zeroed memory that is aligned to 8 bytes, or NULL when out of memory. */
static inline void *arena_allocate(struct arena *arena, size_t size)
{
    if (UNLIKELY(size >= arena->room) && !arena_grow(arena, size))
        return NULL;
    size = (size + 7) & ~(size_t)7;
    void *block = arena->next;
    arena->next += size;
    arena->room -= size;
    return block;
}

/* Returns a NUL-terminated copy, or NULL when out of memory. */
static inline char *arena_copy(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_allocate(arena, length + 1);
    return copy && length ? memcpy(copy, text, length) : copy;
}

/* Moves the blocks of `other` to the arena, and leaves `other` empty. */
void arena_take_over(struct arena *arena, struct arena *other);

/* Leaves the arena empty and usable. */
void arena_deinit(struct arena *arena);
