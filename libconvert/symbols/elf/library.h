/* What using libelf and libdw takes. */
#pragma once

#include "base/error.h"

/* Needed before any call of libelf's. */
void elf_library_start(void);

/*
 * When their memory runs out, they answer as if the file lacked what was asked for, which would
 * cost names silently. So a stretch of their calls stands between these two, on one thread. The
 * second takes the stretch's own result, and returns it unless memory ran out.
 */
void elf_library_watch_memory(void);
MUST_CHECK pconv_error *elf_library_check_memory(pconv_error *error);
