#include "base/error.h"

#include "base/text.h"

#include <errno.h>

struct pconv_error {
    pconv_error_code code;
    const char *message;
    bool is_of_machine;
};

static const pconv_error no_memory = {PCONV_ERROR_MEMORY, "out of memory", true};

pconv_error *error_no_memory(void)
{
    return (pconv_error *)&no_memory;
}

static pconv_error *error_from_text(pconv_error_code code, struct text *raw)
{
    AUTO_FREE struct text clean = {0};
    text_add_printable(&clean, text_string(raw));
    const char *message = text_string(&clean);
    if (raw->failed || clean.failed)
        return error_no_memory();
    pconv_error *error = malloc(sizeof *error + clean.size + 1);
    TRY_ALLOC(error);
    error->code = code;
    error->is_of_machine = false;
    error->message = memcpy(error + 1, message, clean.size + 1);
    return error;
}

pconv_error *error_new(pconv_error_code code, const char *format, ...)
{
    AUTO_FREE struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    return error_from_text(code, &message);
}

pconv_error *error_from_errno(const char *format, ...)
{
    int cause = errno;
    if (cause == ENOMEM)
        return error_no_memory();
    AUTO_FREE struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&message, format, arguments);
    va_end(arguments);
    char buffer[128];
    text_format(&message, ": %s", strerror_r(cause, buffer, sizeof buffer));
    pconv_error *error = error_from_text(PCONV_ERROR_SYSTEM, &message);
    return errno_is_exhaustion(cause) ? error_blame_machine(error) : error;
}

bool errno_is_exhaustion(int cause)
{
    return cause == ENOMEM || cause == ENOSPC || cause == EDQUOT || cause == EFBIG ||
           cause == EMFILE || cause == ENFILE;
}

pconv_error *error_blame_machine(pconv_error *error)
{
    if (error != &no_memory)
        error->is_of_machine = true;
    return error;
}

bool error_is_of_machine(const pconv_error *error)
{
    return error && error->is_of_machine;
}

pconv_error_code pconv_error_get_code(const pconv_error *error)
{
    return error->code;
}

const char *pconv_error_get_message(const pconv_error *error)
{
    return error->message;
}

void pconv_error_free(pconv_error *error)
{
    if (error != &no_memory)
        free(error);
}

pconv_error *pconv_error_new(pconv_error_code code, const char *message)
{
    return error_new(code, "%s", message);
}
