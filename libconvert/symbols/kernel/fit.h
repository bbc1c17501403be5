/* Whether a list of symbols or a vmlinux can be of the kernel that was recorded. */
#pragma once

#include "symbols/kernel/kallsyms.h"
#include "symbols/locator.h"

/* The recorded size of the kernel's mapping is exactly that of the list. */
bool kallsyms_has_extent(const struct mapped_file *kernel, const struct kallsyms *kallsyms);

/*
 * What speaks against the list, or NULL. `known` is a list that the recording's build id shows to
 * be right, or NULL.
 */
const char *kallsyms_find_misfit(const struct locator *locator, const struct kallsyms *kallsyms,
                                 const struct kallsyms *known);

/* The same for a vmlinux, in which the symbol that the recording counts from is at `anchor`. */
MUST_CHECK pconv_error *vmlinux_find_misfit(const struct locator *locator,
                                            const struct elf_file *vmlinux, uint64_t anchor,
                                            const char **misfit);

/* Whether it puts the kernel's return addresses, counted from `anchor`, between its functions. */
bool kallsyms_pads_returns(const struct mapped_file *kernel, const struct kallsyms *kallsyms,
                           uint64_t anchor);
