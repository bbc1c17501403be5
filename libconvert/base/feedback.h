/* The warnings and the progress that a running job reports. Use it from one thread at a time. */
#pragma once

#include "base/string_pool.h"

#include <libconvert/job.h>

struct feedback {
    struct string_pool warnings; /* without repeats; the first is string 1 */
    uint32_t last_damage;        /* the last warning about damaged input, or 0 */
    bool strict;
    pconv_progress_fn *on_progress;
    void *progress_context;
};

MUST_CHECK PRINTF_LIKE(2, 3) pconv_error *feedback_warn(struct feedback *feedback,
                                                        const char *format, ...);

/* Reports input that is damaged or partly unreadable. It warns, or fails in strict mode. */
MUST_CHECK PRINTF_LIKE(2, 3) pconv_error *feedback_damage(struct feedback *feedback,
                                                          const char *format, ...);

/* Fails if the caller cancels. */
MUST_CHECK pconv_error *feedback_progress(struct feedback *feedback, const char *phase,
                                          uint64_t done, uint64_t total);

/* Returns NULL if there are not that many warnings. */
static inline const char *feedback_warning_at(const struct feedback *feedback, size_t index)
{
    return index < feedback->warnings.strings.count
               ? pool_text(&feedback->warnings, (uint32_t)index + 1)
               : NULL;
}

void feedback_deinit(struct feedback *feedback);
