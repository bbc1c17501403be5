/*
 * Batches: many conversions, run several at a time with one symbol cache.
 *
 * The option "jobs" limits the threads of the whole batch, not counting one thread for each job
 * that waits for a FIFO. A job that fails does not stop the others, and its error goes to the
 * callback. These functions return an error only if the batch itself cannot go on. Both accept NULL
 * for the options and the cache.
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
    PCONV_RESULT_NO_PROFILE = 4, /* a file in a searched folder that is not a profile */
} pconv_result;

/* How one job ended. Valid only during the callback. Later releases may add members at the end. */
typedef struct pconv_outcome {
    pconv_result result;
    const char *input;          /* the path; NULL under pconv_batch_serve */
    const char *answer;         /* under pconv_batch_serve, the JSON answer line; else NULL */
    const pconv_report *report; /* NULL unless the input was converted */
    const pconv_error *error;   /* NULL unless the job failed */
    uint64_t done, total;       /* counts of jobs; done includes this one; total is 0 if unknown */
} pconv_outcome;

/* Called on any of the batch's threads, never on two at once. Returning an error ends the batch. */
typedef pconv_error *pconv_outcome_fn(void *context, const pconv_outcome *outcome);

/*
 * Does what pconv --out-dir does: converts each input to a file under `folder`. An input that is
 * itself a folder is searched for profiles.
 */
PCONV_API pconv_error *pconv_batch_convert(const pconv_options *options, pconv_cache *cache,
                                           const char *const *inputs, size_t count,
                                           const char *folder, const char *format,
                                           pconv_outcome_fn *callback, void *context);

/*
 * Does what pconv --batch does: reads lines of JSON from `fd` until its end, and runs a job for
 * each line as it arrives. The descriptor stays open. `format` is used for outputs that state none,
 * and may be NULL.
 */
PCONV_API pconv_error *pconv_batch_serve(const pconv_options *options, pconv_cache *cache, int fd,
                                         const char *format, pconv_outcome_fn *callback,
                                         void *context);

#endif
