#include "base/feedback.h"

#include "base/text.h"

static PRINTF_LIKE(3, 0) pconv_error *tell(struct feedback *feedback, bool is_damage,
                                           const char *format, va_list arguments)
{
    AUTO_FREE struct text raw = {0}, clean = {0};
    text_vformat(&raw, format, arguments);
    text_add_printable(&clean, text_string(&raw));
    TRY(text_error(&raw));
    TRY(text_error(&clean));
    if (is_damage && feedback->strict)
        return error_new(PCONV_ERROR_INPUT, "%s (refused under --strict)", text_string(&clean));
    uint32_t id;
    TRY(pool_intern_bytes(&feedback->warnings, clean.data, clean.size, &id));
    if (is_damage)
        feedback->last_damage = id;
    return NULL;
}

pconv_error *feedback_warn(struct feedback *feedback, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pconv_error *error = tell(feedback, false, format, arguments);
    va_end(arguments);
    return error;
}

pconv_error *feedback_damage(struct feedback *feedback, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pconv_error *error = tell(feedback, true, format, arguments);
    va_end(arguments);
    return error;
}

pconv_error *feedback_progress(struct feedback *feedback, const char *phase, uint64_t done,
                               uint64_t total)
{
    if (!feedback->on_progress ||
        feedback->on_progress(feedback->progress_context, phase, done, total))
        return NULL;
    return error_new(PCONV_ERROR_CANCELLED, "cancelled");
}

void feedback_deinit(struct feedback *feedback)
{
    pool_deinit(&feedback->warnings);
}
