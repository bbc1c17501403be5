#include "base/vec.h"

pconv_error *vec_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size)
{
    size_t needed;
    if (__builtin_add_overflow(count, extra, &needed))
        return error_no_memory();
    size_t wanted = MAX(MAX(needed, *capacity * 2), 8);
    void *block;
    memcpy(&block, items, sizeof block);
    TRY_ALLOC(block = reallocarray(block, wanted, item_size));
    memcpy(items, &block, sizeof block);
    *capacity = wanted;
    return NULL;
}
