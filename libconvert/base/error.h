/* Making and passing on errors. */
#pragma once

#include "base/common.h"

#include <libconvert/error.h>

/* Returns from the calling function if the call fails. */
#define TRY(...)                                 \
    do {                                         \
        pconv_error *try_error_ = (__VA_ARGS__); \
        if (UNLIKELY(try_error_))                \
            return try_error_;                   \
    } while (0)

/* Returns from the calling function if an allocation gave NULL. */
#define TRY_ALLOC(...)                \
    do {                              \
        if (UNLIKELY(!(__VA_ARGS__))) \
            return error_no_memory(); \
    } while (0)

#define NEVER_NULL __attribute__((returns_nonnull, cold))

MUST_CHECK NEVER_NULL pconv_error *error_no_memory(void);

MUST_CHECK NEVER_NULL PRINTF_LIKE(2, 3) pconv_error *error_new(pconv_error_code code,
                                                               const char *format, ...);

/* The message is followed by ": " and what errno says. */
MUST_CHECK NEVER_NULL PRINTF_LIKE(1, 2) pconv_error *error_from_errno(const char *format, ...);

/*
 * Returns the earlier error if there is one, and frees the other. Use it for cleanup that can fail.
 */
MUST_CHECK static inline pconv_error *error_first(pconv_error *earlier, pconv_error *later)
{
    if (!earlier)
        return later;
    pconv_error_free(later);
    return earlier;
}

/*
 * A damaged symbol file only leaves its own frames unnamed, so the job goes on. When the machine
 * runs out of memory, disk space or descriptors, any file could be affected, so the job has to end.
 * These functions mark and recognize errors of that second kind.
 */
bool errno_is_exhaustion(int cause);
MUST_CHECK pconv_error *error_blame_machine(pconv_error *error);
/* Accepts NULL. */
bool error_is_of_machine(const pconv_error *error);
