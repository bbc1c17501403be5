/*
 * Is this file the one that ran? A build id decides. Without one, a file is used unless some
 * evidence speaks against it. Each check that fails tells the source why; docs/identity.md has the
 * reasoning.
 */
#pragma once

#include "symbols/elf/candidates.h"
#include "symbols/source.h"

bool identity_has_build_id(const struct elf_file *file, const struct build_id *expected,
                           struct symbol_source *source);

/* For a mapping without a build id: weighs inodes, times, the mapping's size and the code. */
MUST_CHECK pconv_error *identity_weigh(const struct locator *locator,
                                       const struct mapped_file *mapped,
                                       const struct elf_file *file, enum place place,
                                       struct symbol_source *source, bool *is_accepted);

/* Whether the checks will need the recorded return addresses, which take time to gather. */
bool identity_needs_returns(const struct locator *locator, const struct mapped_file *mapped);

/*
 * Checks for a build id that belongs to another file. perf reads most ids from the paths when it
 * stops, and by then the file that ran may have been replaced.
 */
MUST_CHECK pconv_error *identity_check_listed_id(const struct locator *locator,
                                                 const struct mapped_file *mapped,
                                                 bool *is_of_another);

/* The same for a file with the listed id that was found elsewhere, where only its code can tell. */
MUST_CHECK pconv_error *identity_check_listed_code(const struct locator *locator,
                                                   const struct mapped_file *mapped,
                                                   const struct elf_file *file,
                                                   bool *is_of_another);
