/* The build id of each mapped path, for the feature section from which perf takes them. */
#pragma once

#include "process/history.h"

struct listed_build {
    struct build_id id;
    bool in_kernel, has_changed;
};

/* A zeroed one is empty. */
struct build_list {
    struct string_pool paths;
    VEC(struct listed_build) builds; /* by path, less one */
};

MUST_CHECK pconv_error *build_list_note(struct build_list *list, const struct map_record *map,
                                        const struct build_id *id);
/* Appends the section. It leaves out a path that held several builds. */
void build_list_add_section(const struct build_list *list, struct text *text);

static inline void build_list_deinit(struct build_list *list)
{
    pool_deinit(&list->paths);
    free(list->builds.items);
}
