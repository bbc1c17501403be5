/* What a running job tells its caller short of failing. Use it from one thread at a time. */
#pragma once

#include "base/string_pool.h"

#include <libconvert/job.h>

struct feedback {
    struct string_pool warnings; /* each said once, from string 1 on */
    uint32_t last_damage;        /* one of the warnings, or 0 */
    bool strict;
    pconv_progress_fn *on_progress;
    void *progress_context;
};

MUST_CHECK PRINTF_LIKE(2, 3) pconv_error *feedback_warn(struct feedback *feedback,
                                                        const char *format, ...);

/* Input that is damaged or partly unreadable: a warning, or an error in strict mode. */
MUST_CHECK PRINTF_LIKE(2, 3) pconv_error *feedback_damage(struct feedback *feedback,
                                                          const char *format, ...);

/* Fails if the caller cancels. */
MUST_CHECK pconv_error *feedback_progress(struct feedback *feedback, const char *phase,
                                          uint64_t done, uint64_t total);

/* NULL past the last. */
static inline const char *feedback_warning_at(const struct feedback *feedback, size_t index)
{
    return index < feedback->warnings.strings.count
               ? pool_text(&feedback->warnings, (uint32_t)index + 1)
               : NULL;
}

void feedback_deinit(struct feedback *feedback);
