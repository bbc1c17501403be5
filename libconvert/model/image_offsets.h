/*
 * Some inputs give a place in an ELF file as an address, not as an offset. Only the file can turn
 * one into the other, and it may turn up later. So such a place has an offset beyond any real
 * file, which says how it counts and survives every output.
 */
#pragma once

#include "base/common.h"

#define IMAGE_SIZE (UINT64_C(1) << 40)
/* The distance from the file's first loaded segment is added to this. */
#define FROM_IMAGE_START (UINT64_C(1) << 48)
/* The address that the linker gave is added to this. */
#define FROM_LINKED_ZERO (UINT64_C(2) << 48)

/* One of those two, or 0 for a true offset. */
static inline uint64_t image_offset_origin(uint64_t offset)
{
    return offset - FROM_IMAGE_START < IMAGE_SIZE   ? FROM_IMAGE_START
           : offset - FROM_LINKED_ZERO < IMAGE_SIZE ? FROM_LINKED_ZERO
                                                    : 0;
}
