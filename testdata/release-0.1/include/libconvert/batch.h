/*
 * Many conversions, several at a time, with one symbol cache. The option "jobs" bounds all their
 * threads together. A job that fails does so alone: these functions return an error only if the
 * batch itself cannot go on.
 */
#ifndef LIBCONVERT_BATCH_H
#define LIBCONVERT_BATCH_H

#include <libconvert/cache.h>
#include <libconvert/options.h>
#include <libconvert/report.h>

#include <stdint.h>

/* Later releases may add results. */
typedef enum pconv_result {
    PCONV_RESULT_CONVERTED = 1,
    PCONV_RESULT_FAILED = 2,
    PCONV_RESULT_UP_TO_DATE = 3,
    PCONV_RESULT_NO_PROFILE = 4, /* a search found the file, and it is something else */
} pconv_result;

/* How one job ended. It lasts as long as the call. Later releases may add members at the end. */
typedef struct pconv_outcome {
    pconv_result result;
    const char *input;          /* NULL for a job from a line */
    const char *answer;         /* for a job from a line, the line of JSON in pconv(1); else NULL */
    const pconv_report *report; /* NULL unless it was converted */
    const pconv_error *error;   /* NULL unless it failed */
    uint64_t done, total;       /* jobs, with this one; the total is 0 when unknown */
} pconv_outcome;

/* Called on any of the batch's threads, but never on two at once. An error ends the batch. */
typedef pconv_error *pconv_outcome_fn(void *context, const pconv_outcome *outcome);

/*
 * As pconv --out-dir: converts each input, or each profile under one that is a folder, to a file
 * under `folder`. In both functions the options and the cache may be NULL.
 */
PCONV_API pconv_error *pconv_batch_convert(const pconv_options *options, pconv_cache *cache,
                                           const char *const *inputs, size_t count,
                                           const char *folder, const char *format,
                                           pconv_outcome_fn *callback, void *context);

/*
 * As pconv --batch: runs a job for each line of JSON as it arrives, until the descriptor's end.
 * The descriptor stays open. `format` is for outputs that state none, and may be NULL.
 */
PCONV_API pconv_error *pconv_batch_serve(const pconv_options *options, pconv_cache *cache, int fd,
                                         const char *format, pconv_outcome_fn *callback,
                                         void *context);

#endif
