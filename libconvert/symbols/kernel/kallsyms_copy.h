/*
 * The copy of the running kernel's kallsyms that `perf record` leaves in its cache. The kernel is
 * slow to print the list, so the copy stands in until there is an index. It may be from an earlier
 * boot, so only the kernel's own image is taken from it.
 */
#pragma once

#include "symbols/kernel/kallsyms.h"

/* Fills in a zeroed list, if the copy is whole and agrees with the start of the real one. */
void kallsyms_copy_load(const struct kallsyms_file *real, struct kallsyms *kallsyms);
