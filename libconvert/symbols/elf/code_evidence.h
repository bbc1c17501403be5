/* Evidence of whether a file is the one that ran, for recordings that have no build id for it. */
#pragma once

#include "process/mapped_file.h"
#include "symbols/elf/file.h"

/* Whether the file has code at the offsets that were mapped. */
bool code_overlaps_mapping(const struct elf_file *file, const struct mapped_file *mapped);

/* Whether loading the file makes a mapping of exactly that offset and size. */
bool code_explains_mapping(const struct elf_file *file, const struct mapped_file *mapped);

/* How the recorded return addresses fit the file. All is 0 for a processor that is not known. */
struct call_tally {
    size_t sites, misfit_sites; /* distinct addresses, and those that follow no call */
    uint64_t uses, misfit_uses; /* the same, counted at each use */
};

/* `origin` is the offset in the file that the recorded offsets count from. */
MUST_CHECK pconv_error *code_tally_calls(const struct elf_file *file,
                                         const struct mapped_file *mapped, uint64_t origin,
                                         struct call_tally *tally);
