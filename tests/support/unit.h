#pragma once

#include "base/error.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <stdlib.h>

#define assert_succeeds(call) assert_null(call)

/* The same numbers on every run and machine. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (*state >> 33) % bound;
}

static inline const char *scratch_folder(void)
{
    return getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp";
}
