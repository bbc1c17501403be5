/*
 * An allocator for a library that does not check whether its allocations succeed. When one fails,
 * it jumps out of the library with longjmp. The library's state is then unusable, so all blocks are
 * kept in a list from which they can be freed.
 */
#pragma once

#include <setjmp.h>
#include <stddef.h>
#include <sys/queue.h>

/* A zeroed one is empty. Call setjmp on `without` before each call into the library. */
struct lent_memory {
    LIST_HEAD(, lent_block) blocks;
    jmp_buf without;
};

/* Their context is a struct lent_memory. */
void *lent_allocate(void *context, size_t size);
void *lent_resize(void *context, void *memory, size_t size);
void lent_release(void *context, void *memory);

/* Frees every block that the library has not freed. */
void lent_memory_reclaim(struct lent_memory *lent);
