/* Limits on sizes that several readers share. docs/limits.md lists all limits, with their reasons.
 */
#pragma once

#include "base/error.h"

#define LONGEST_NAME ((size_t)1 << 20)

/* Refuses a block that would take more than half of the memory that this process may have. */
MUST_CHECK pconv_error *check_memory_limit(const char *file, const char *what, uint64_t size);

/* Refuses compressed data once it has grown past a fixed allowance and `ratio` times its size. */
MUST_CHECK pconv_error *check_expansion_limit(const char *file, uint64_t packed, uint64_t unpacked,
                                              unsigned ratio, const char *advice);
