/* A list that owns its strings. A zeroed one is empty. */
#pragma once

#include "base/vec.h"

typedef VEC(char *) string_list;

MUST_CHECK static inline pconv_error *string_list_add(string_list *list, const char *string)
{
    TRY(vec_reserve(list, 1));
    TRY_ALLOC(list->items[list->count] = strdup(string));
    list->count++;
    return NULL;
}

static inline void string_list_deinit(string_list *list)
{
    VEC_EACH (item, list)
        free(*item);
    free(list->items);
}
