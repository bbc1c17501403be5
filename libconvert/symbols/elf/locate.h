/* Finding the binary that a recording mapped, and its debug files. Each sets NULL if it finds none.
 */
#pragma once

#include "symbols/elf/candidates.h"
#include "symbols/source.h"

/* The file that ran. What was tried and refused is explained to the source. */
MUST_CHECK pconv_error *locate_binary(const struct locator *locator,
                                      const struct mapped_file *mapped,
                                      struct symbol_source *source, struct elf_file **binary);

/* How bundles know the file that ran. */
struct want locate_want_binary(const struct locator *locator, const struct mapped_file *mapped);

/* A file with more symbols than `binary`, which may be NULL; source->build_id says whose. */
MUST_CHECK pconv_error *locate_debug_file(const struct locator *locator, const char *path,
                                          const struct elf_file *binary,
                                          struct symbol_source *source, struct elf_file **debug);

/* The file that dwz moved shared DWARF to, if `debug` refers to one. */
MUST_CHECK pconv_error *locate_shared_dwarf(const struct locator *locator,
                                            const struct elf_file *debug,
                                            struct symbol_source *source, struct elf_file **shared);

/* Finds the .dwo files and the .dwp of an open source. */
struct split_finder locate_split_dwarf(const struct symbol_source *source);
