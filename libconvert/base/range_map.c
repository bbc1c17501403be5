#include "base/range_map.h"

struct sweep {
    VEC(struct range) open; /* those that cover `position`; the last one wins */
    struct range_map flat;
    uint64_t position;
};

static void sweep_deinit(struct sweep *sweep)
{
    free(sweep->open.items);
    range_map_deinit(&sweep->flat);
}

static pconv_error *sweep_to(struct sweep *sweep, uint64_t limit)
{
    while (sweep->open.count && sweep->position < limit) {
        struct range top = *vec_last(&sweep->open);
        uint64_t end = MIN(top.end, limit);
        TRY(range_map_add(&sweep->flat, sweep->position, end, top.value));
        sweep->position = MAX(sweep->position, end);
        if (top.end <= limit)
            sweep->open.count--;
    }
    sweep->position = limit;
    return NULL;
}

pconv_error *range_map_seal(struct range_map *map)
{
    TRY(vec_sort_by_key(&map->ranges));
    const struct range *ranges = map->ranges.items;
    size_t count = map->ranges.count, disjoint = 1;
    while (disjoint < count && ranges[disjoint - 1].end <= ranges[disjoint].start)
        disjoint++;
    if (disjoint >= count)
        return NULL;

    SCOPED(sweep_deinit) struct sweep sweep = {0};
    for (size_t first = 0, next = 0; first < count; first = next) {
        while (next < count && ranges[next].start == ranges[first].start)
            next++;
        TRY(sweep_to(&sweep, ranges[first].start));
        for (size_t i = next; i-- > first;)
            TRY(vec_push(&sweep.open, ranges[i]));
    }
    TRY(sweep_to(&sweep, UINT64_MAX));
    struct range_map flat = sweep.flat;
    sweep.flat = *map;
    *map = flat;
    return NULL;
}
