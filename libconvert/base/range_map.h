/* Maps addresses to numbers. Add ranges, seal, then look up from any thread. */
#pragma once

#include "base/sort.h"
#include "base/vec.h"

struct range {
    uint64_t start, end;
    uint32_t value;
};

struct range_map {
    VEC(struct range) ranges; /* once sealed: sorted and disjoint */
};

MUST_CHECK static inline pconv_error *range_map_add(struct range_map *map, uint64_t start,
                                                    uint64_t end, uint32_t value)
{
    return start < end ? vec_push(&map->ranges, (struct range){start, end, value}) : NULL;
}

/*
 * Where ranges overlap, the one that starts later wins, and the other resumes after it. Of ranges
 * that start together, the first added wins.
 */
MUST_CHECK pconv_error *range_map_seal(struct range_map *map);

/* The value at the address, or NO_ID. */
static inline uint32_t range_map_find(const struct range_map *map, uint64_t address)
{
    size_t before = vec_count_up_to(&map->ranges, address);
    const struct range *range = before ? &map->ranges.items[before - 1] : NULL;
    return range && address < range->end ? range->value : NO_ID;
}

static inline void range_map_deinit(struct range_map *map)
{
    free(map->ranges.items);
}
