/* Code that belongs to an ELF file, though the kernel reports memory without a file in its place.
 */
#pragma once

#include "process/history.h"

/* Decides which memfds hold programs, and not a JIT's code. Call it once the spaces are complete.
 */
void moved_code_sort_memfds(struct history *history);

/*
 * Servers copy their text onto anonymous or huge pages at the same addresses. This gives such
 * regions back to the file. Call it before the spaces are sealed.
 */
void moved_code_restore(struct history *history);
