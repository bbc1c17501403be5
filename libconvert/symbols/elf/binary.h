/* Symbols from an ELF file and the debug files that belong to it. */
#pragma once

#include "symbols/source.h"

/* The ELF file or vDSO that ran, or NULL with the reason given to the source. */
MUST_CHECK pconv_error *binary_locate(struct symbol_source *source, const struct locator *locator,
                                      const struct mapped_file *recorded, struct elf_file **binary);

/* The same for an open source, which keeps no descriptor. Of a kernel, only a vmlinux is found. */
MUST_CHECK pconv_error *binary_reopen(const struct symbol_source *source, struct elf_file **binary);

/* Finds the file that was mapped, and opens the source on it. */
MUST_CHECK pconv_error *binary_open(struct symbol_source *source, const struct locator *locator,
                                    const struct mapped_file *recorded);

/* Makes the source's offsets those of the binary's file. */
MUST_CHECK pconv_error *binary_place_segments(struct symbol_source *source,
                                              const struct elf_file *binary);

/* Loads the best symbols that the binary has or leads to. `path` is where it ran from. */
MUST_CHECK pconv_error *binary_load_symbols(struct symbol_source *source,
                                            const struct locator *locator, const char *path,
                                            const struct elf_file *binary);

/* Opens the source on the index of this build, for when no file is at hand. There may be none. */
MUST_CHECK pconv_error *binary_load_index(struct symbol_source *source,
                                          const struct locator *locator, struct build_id id);

/* Loads a source's symbols again, with variables and aliases. A kernel's list gives none. */
MUST_CHECK pconv_error *binary_load_all_names(const struct symbol_source *source,
                                              struct symbol_table *table);
