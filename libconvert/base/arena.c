#include "base/arena.h"

#include "base/pages.h"

#define SMALLEST_BLOCK ((size_t)4 << 10)
#define LARGEST_BLOCK ((size_t)4 << 20)

struct arena_block {
    struct arena_block *next;
    uint64_t size;
};

bool arena_grow(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2)
        return false;
    size_t usual = arena->blocks ? MIN(arena->blocks->size * 2, LARGEST_BLOCK) : SMALLEST_BLOCK;
    size_t block_size = MAX(usual, sizeof(struct arena_block) + ((size + 8) & ~(size_t)7));
    struct arena_block *block = pages_allocate(block_size);
    if (!block)
        return false;
    *block = (struct arena_block){arena->blocks, block_size};
    arena->blocks = block;
    arena->next = (char *)(block + 1);
    arena->room = block_size - sizeof *block;
    arena->size += block_size;
    return true;
}

void arena_take_over(struct arena *arena, struct arena *other)
{
    struct arena_block **end = &arena->blocks;
    while (*end)
        end = &(*end)->next;
    *end = other->blocks;
    arena->size += other->size;
    *other = (struct arena){0};
}

void arena_deinit(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        pages_free(block, block->size);
    }
    *arena = (struct arena){0};
}
