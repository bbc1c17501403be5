/*
 * The debug sections that naming needs, decompressed once.
 *
 * libdw handles cannot be shared between threads, but any number of them can read one image.
 * The image also spares libdw the sections that we never use, and zstd, which it may not know.
 */
#pragma once

#include "symbols/elf/file.h"
#include "symbols/elf/synthetic.h"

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
    uint8_t *bytes; /* NULL where the sections are another image's */
    size_t size;
    uint16_t machine;
    struct cursor sections[DEBUG_SECTIONS];
};

/* `suffix` ends the sections' names: "" or ".dwo". Call dwarf_image_deinit whether or not this
 * succeeds. */
MUST_CHECK pconv_error *dwarf_image_init(struct dwarf_image *image, const struct elf_file *file,
                                         const char *suffix);
/* Leaves it empty. */
void dwarf_image_deinit(struct dwarf_image *image);

/* A zeroed one is closed. */
struct dwarf_handle {
    Dwarf *dwarf; /* NULL if the image is empty or libdw refuses it */
    struct synthetic_elf elf;
};

/* Call dwarf_handle_close whether or not this succeeds. */
MUST_CHECK pconv_error *dwarf_handle_open(struct dwarf_handle *handle,
                                          const struct dwarf_image *image);
void dwarf_handle_close(struct dwarf_handle *handle);
