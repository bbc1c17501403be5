/*
 * An allocator for a library that does not check its allocations, as yajl does not. One that fails
 * jumps out of the library, whose state is then only good for reclaiming.
 */
#pragma once

#include <setjmp.h>
#include <stddef.h>
#include <sys/queue.h>

/* A zeroed one has lent nothing. Set `without` before each call of the library. */
struct lent_memory {
    LIST_HEAD(, lent_block) blocks;
    jmp_buf without;
};

/* Their context is a struct lent_memory. */
void *lent_allocate(void *context, size_t size);
void *lent_resize(void *context, void *memory, size_t size);
void lent_release(void *context, void *memory);

/* Frees all that is still out. */
void lent_memory_reclaim(struct lent_memory *lent);
