#include "formats/bpftrace/dump.h"

void bpftrace_dump_deinit(struct bpftrace_dump *dump)
{
    VEC_EACH (map, &dump->maps)
        free(map->entries.items);
    free(dump->maps.items);
    pool_deinit(&dump->names);
    pool_deinit(&dump->keys);
}

pconv_error *bpftrace_dump_map(struct bpftrace_dump *dump, const char *name, struct map **map)
{
    uint32_t id;
    TRY(pool_intern(&dump->names, name, &id));
    if (id > dump->maps.count)
        TRY(vec_push(&dump->maps, (struct map){0}));
    *map = &dump->maps.items[id - 1];
    return NULL;
}
