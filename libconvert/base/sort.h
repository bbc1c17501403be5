/* Sorting and searching arrays of structs whose first member is a uint64_t key. */
#pragma once

#include "base/error.h"

/* A radix sort. It is stable, and takes time in proportion to the count. */
MUST_CHECK pconv_error *sort_by_key(void *items, size_t count, size_t item_size);

#define vec_sort_by_key(vec) sort_by_key((vec)->items, (vec)->count, sizeof *(vec)->items)

/*
 * A stable sort for long arrays that consist of sorted runs. It needs extra memory only for the
 * parts where runs overlap.
 */
MUST_CHECK pconv_error *sort_runs_by_key(void *items, size_t count, size_t item_size);

static inline uint64_t key_at(const void *items, size_t position, size_t item_size)
{
    uint64_t key;
    memcpy(&key, (const char *)items + position * item_size, sizeof key);
    return key;
}

/* How many of the sorted items have a key of at most `key`. */
static inline size_t count_up_to(const void *items, size_t count, size_t item_size, uint64_t key)
{
    size_t low = 0;
    while (count) {
        size_t half = count / 2;
        bool within = key_at(items, low + half, item_size) <= key;
        low += within ? count - half : 0;
        count = half;
    }
    return low;
}

/* How many of the sorted items have a key less than `key`. */
static inline size_t count_below(const void *items, size_t count, size_t item_size, uint64_t key)
{
    return key ? count_up_to(items, count, item_size, key - 1) : 0;
}

#define vec_count_up_to(vec, key) count_up_to((vec)->items, (vec)->count, sizeof *(vec)->items, key)
