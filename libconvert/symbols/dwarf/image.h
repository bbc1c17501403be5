/*
 * The debug sections that naming needs, decompressed once into a small ELF file in memory.
 *
 * libdw handles cannot be shared between threads, but any number of them can read one image.
 * The image also spares libdw the sections that we never use, and zstd, which it may not know.
 */
#pragma once

#include "base/cursor.h"
#include "symbols/elf/file.h"

#include <elfutils/libdw.h>

enum debug_section {
    DEBUG_INFO,
    DEBUG_ABBREV,
    DEBUG_STR,
    DEBUG_STR_OFFSETS,
    DEBUG_ADDR,
    DEBUG_RANGES,
    DEBUG_RNGLISTS,
    DEBUG_LINE,
    DEBUG_LINE_STR,
    DEBUG_SECTIONS,
};

/* A zeroed image is empty. */
struct dwarf_image {
    uint8_t *bytes;
    size_t size;
    struct cursor sections[DEBUG_SECTIONS];
};

/* Call dwarf_image_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *dwarf_image_init(struct dwarf_image *image, const struct elf_file *file);
void dwarf_image_deinit(struct dwarf_image *image);

/* NULL if the image is empty or libdw refuses it. */
Dwarf *dwarf_image_open(const struct dwarf_image *image);

/* Accepts NULL. */
void dwarf_image_close(Dwarf *dwarf);
