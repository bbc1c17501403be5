#include "record/build_list.h"

#include "events/abi.h"
#include "record/bytes.h"

pconv_error *build_list_note(struct build_list *list, const struct map_record *map,
                             const struct build_id *id)
{
    uint32_t path;
    TRY(pool_intern_bytes(&list->paths, map->path,
                          map->in_kernel ? strcspn(map->path, "]") + 1 : strlen(map->path), &path));
    if (!path)
        return NULL;
    if (path > list->builds.count)
        return vec_push(&list->builds, (struct listed_build){*id, map->in_kernel});
    struct listed_build *known = &list->builds.items[path - 1];
    known->has_changed |=
        known->id.size != id->size || (id->size && !build_id_equal(&known->id, id));
    return NULL;
}

void build_list_add_section(const struct build_list *list, struct text *text)
{
    for (uint32_t i = 0; i < list->builds.count; i++) {
        const struct listed_build *listed = &list->builds.items[i];
        const char *path = pool_text(&list->paths, i + 1);
        if (!listed->id.size || listed->has_changed)
            continue;
        add_header(text, 0,
                   MISC_BUILD_ID_SIZE |
                       (listed->in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER),
                   4 + BUILD_ID_MAX + 4 + padded_size(path));
        add_u32(text, UINT32_MAX); /* the host, and not a guest */
        text_add_bytes(text, listed->id.bytes, BUILD_ID_MAX);
        text_add_bytes(text, (uint8_t[]){(uint8_t)listed->id.size, 0, 0, 0}, 4);
        add_padded(text, path);
    }
}
