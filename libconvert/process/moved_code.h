/* Finds code that belongs to an ELF file, although the kernel reports anonymous memory for it. */
#pragma once

#include "process/history.h"

/*
 * Some servers copy their text onto anonymous or huge pages at the same addresses. This assigns
 * such regions to the file again, and decides which memfds hold a program rather than a JIT's code.
 * Call it when the spaces are complete, and before they are sealed.
 */
void moved_code_restore(struct history *history);
