/* Is this file the one that ran? Each check that fails tells the source why. */
#pragma once

#include "symbols/source.h"

bool identity_has_build_id(const struct elf_file *file, const struct build_id *expected,
                           struct symbol_source *source);

/* For want of a build id: it is the inode that was mapped, and has not been written since. */
bool identity_is_unchanged(const struct symbolizer *symbolizer, const struct mapped_file *mapped,
                           const struct elf_file *file, struct symbol_source *source);

/* The same, quietly: what speaks against the file, or NULL. */
const char *identity_find_change(const struct symbolizer *symbolizer,
                                 const struct mapped_file *mapped, const struct elf_file *file);

/* It has code at the offsets that were mapped. */
bool identity_fits_mapping(const struct mapped_file *mapped, const struct elf_file *file,
                           struct symbol_source *source);

/* Whether another file took the path before perf read its build id, which is then of no use. */
MUST_CHECK pconv_error *identity_was_replaced(const struct symbolizer *symbolizer,
                                              const struct mapped_file *mapped, bool *replaced);
