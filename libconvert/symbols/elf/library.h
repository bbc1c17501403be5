/* Setting up libelf and libdw, and noticing when they run out of memory. */
#pragma once

#include "base/error.h"

/* Needed before any call of libelf's. */
void elf_library_start(void);

/*
 * When these libraries run out of memory, they answer as if the file lacked what was asked for, and
 * names would be lost silently. So call the first function before a series of their calls and the
 * second after it, on one thread. The second returns "out of memory" or else `error`.
 */
void elf_library_watch_memory(void);
MUST_CHECK pconv_error *elf_library_check_memory(pconv_error *error);
