/*
 * Errors.
 *
 * A function that can fail returns a pconv_error pointer: NULL on success, otherwise an error that
 * the caller owns and frees. Its output parameters are then left unset. The library never prints
 * and never exits. An error is immutable, so any thread may read it.
 */
#ifndef LIBCONVERT_ERROR_H
#define LIBCONVERT_ERROR_H

#include <libconvert/export.h>

typedef struct pconv_error pconv_error;

/* Later releases may add codes; treat an unknown one as a plain failure. */
typedef enum pconv_error_code {
    PCONV_ERROR_USAGE = 1,  /* an unknown option, a bad value, a missing input or output */
    PCONV_ERROR_INPUT = 2,  /* the content of an input cannot be used */
    PCONV_ERROR_SYSTEM = 3, /* a system call failed */
    PCONV_ERROR_MEMORY = 4,
    PCONV_ERROR_CANCELLED = 5, /* the progress callback asked to stop */
} pconv_error_code;

/* For a callback that fails. The message is copied. Never NULL. */
PCONV_API pconv_error *pconv_error_new(pconv_error_code code, const char *message);

PCONV_API pconv_error_code pconv_error_get_code(const pconv_error *error);

/* One line of printable UTF-8 that names the file, the place and the cause. Owned by the error. */
PCONV_API const char *pconv_error_get_message(const pconv_error *error);

/* Accepts NULL. */
PCONV_API void pconv_error_free(pconv_error *error);

#endif
