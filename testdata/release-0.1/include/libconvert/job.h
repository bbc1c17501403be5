/*
 * A conversion: some inputs, merged into one profile, written to some outputs.
 *
 * A job belongs to one thread at a time; different jobs may run at once. While it runs, a job
 * starts threads of its own (the option "jobs" bounds them), and none outlives the call.
 */
#ifndef LIBCONVERT_JOB_H
#define LIBCONVERT_JOB_H

#include <libconvert/cache.h>
#include <libconvert/error.h>
#include <libconvert/options.h>
#include <libconvert/profile.h>
#include <libconvert/report.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct pconv_job pconv_job;

/*
 * The options are borrowed until the job is freed, and read when it runs; only an output's format
 * has to be in them by the time the output is added. NULL means defaults.
 */
PCONV_API pconv_error *pconv_job_new(const pconv_options *options, pconv_job **job);

/* Accepts NULL. */
PCONV_API void pconv_job_free(pconv_job *job);

/* Shares symbols with other jobs. The cache is borrowed. Without one, each run has its own. */
PCONV_API void pconv_job_set_cache(pconv_job *job, pconv_cache *cache);

/* A file, a `perf record --threads` directory, or "-" for standard input. The path is copied. */
PCONV_API pconv_error *pconv_job_add_input(pconv_job *job, const char *path);

/*
 * From the descriptor's position on, which a run may move. It is borrowed, and stays open. In these
 * three the name is for messages, and may be NULL.
 */
PCONV_API pconv_error *pconv_job_add_input_fd(pconv_job *job, int fd, const char *name);
/* The bytes are borrowed. */
PCONV_API pconv_error *pconv_job_add_input_memory(pconv_job *job, const void *bytes, size_t size,
                                                  const char *name);

/* Fills in at most `size` bytes, and sets *got; 0 ends the input. */
typedef pconv_error *pconv_read_fn(void *context, void *bytes, size_t size, size_t *got);

PCONV_API pconv_error *pconv_job_add_input_callback(pconv_job *job, pconv_read_fn *callback,
                                                    void *context, const char *name);

/*
 * A file, or "-" for standard output. With a NULL format, the ending of the path selects one.
 * A further ".gz" or ".zst" compresses. Both strings are copied.
 */
PCONV_API pconv_error *pconv_job_add_output(pconv_job *job, const char *path, const char *format);

/* These three need the format. A failure can leave part of an output with the first two. */
PCONV_API pconv_error *pconv_job_add_output_fd(pconv_job *job, int fd, const char *format);
PCONV_API pconv_error *pconv_job_add_output_callback(pconv_job *job, pconv_write_fn *callback,
                                                     void *context, const char *format);
/* Each successful run sets *bytes to a block with a zero after its end, for the caller to free. */
PCONV_API pconv_error *pconv_job_add_output_memory(pconv_job *job, void **bytes, size_t *size,
                                                   const char *format);

/*
 * Told how far the current phase ("reading", "naming", ...) has come; total is 0 when unknown.
 * It may be called on any of the job's threads, but never on two at once. Returning false stops
 * the job with PCONV_ERROR_CANCELLED.
 */
typedef bool pconv_progress_fn(void *context, const char *phase, uint64_t done, uint64_t total);

PCONV_API void pconv_job_on_progress(pconv_job *job, pconv_progress_fn *callback, void *context);

/*
 * Converts. Regular files appear under their names only once every output is whole, so a failure
 * creates and replaces none. On success *report is the caller's to free; report may be NULL.
 * A job can be run again, if its descriptors and callbacks can give their input again.
 */
PCONV_API pconv_error *pconv_job_run(pconv_job *job, pconv_report **report);

/* The same, but keeps the profile, with its timeline. It borrows the job's options and cache. */
PCONV_API pconv_error *pconv_job_load(pconv_job *job, pconv_profile **profile);

/*
 * For a process that is about to end, as from the handler of SIGTERM, where it is safe to call.
 * Removes the temporary files of all unfinished outputs. No job can write a file afterwards.
 */
PCONV_API void pconv_abandon_outputs(void);

#endif
