/* Structs that programs fill in, which start with their own size so that they can grow. */
#pragma once

#include "base/error.h"

/*
 * Copies a program's struct into the library's version of it. Members that an older program lacks
 * become zero. Members that only a newer library knows must be zero, or the copy is refused.
 */
MUST_CHECK static inline pconv_error *sized_copy(void *ours, size_t our_size, const void *theirs,
                                                 size_t first_size, const char *type)
{
    size_t size;
    memcpy(&size, theirs, sizeof size);
    if (size < first_size || size > 4096)
        return error_new(PCONV_ERROR_USAGE, "the member `size` of a %s is not set to sizeof(%s)",
                         type, type);
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return error_new(PCONV_ERROR_USAGE,
                             "a %s uses members that only a later libconvert has", type);
    memset(ours, 0, our_size);
    memcpy(ours, theirs, MIN(size, our_size));
    return NULL;
}
