#include "io/lent_memory.h"

#include <stdlib.h>

struct lent_block {
    LIST_ENTRY(lent_block) link;
};

static struct lent_block *take_back(void *memory)
{
    struct lent_block *block = memory ? (struct lent_block *)memory - 1 : NULL;
    if (block)
        LIST_REMOVE(block, link);
    return block;
}

void *lent_allocate(void *context, size_t size)
{
    return lent_resize(context, NULL, size);
}

void *lent_resize(void *context, void *memory, size_t size)
{
    struct lent_memory *lent = context;
    struct lent_block *old = take_back(memory), *block = realloc(old, sizeof *block + size);
    if (!block) {
        free(old);
        longjmp(lent->without, 1);
    }
    LIST_INSERT_HEAD(&lent->blocks, block, link);
    return block + 1;
}

void lent_release(void *context, void *memory)
{
    (void)context;
    free(take_back(memory));
}

void lent_memory_reclaim(struct lent_memory *lent)
{
    for (struct lent_block *block = LIST_FIRST(&lent->blocks), *next; block; block = next) {
        next = LIST_NEXT(block, link);
        free(block);
    }
    LIST_INIT(&lent->blocks);
}
