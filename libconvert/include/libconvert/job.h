/*
 * A job is one conversion: it merges its inputs into one profile, and writes that to its outputs.
 *
 * A job may be used by one thread at a time, and different jobs may run at once. A running job
 * starts threads of its own, up to the option "jobs". They all end before the call returns.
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
 * The options are borrowed until the job is freed; NULL means the defaults. They are read when the
 * job runs, so you can still change them. The exception is a format of your own (plugin.h), which
 * must be in the options before you add an output that uses it.
 */
PCONV_API pconv_error *pconv_job_new(const pconv_options *options, pconv_job **job);

/* Accepts NULL. */
PCONV_API void pconv_job_free(pconv_job *job);

/* Shares symbols with other jobs. The cache is borrowed. Without one, each run loads its own. */
PCONV_API void pconv_job_set_cache(pconv_job *job, pconv_cache *cache);

/* A file, a `perf record --threads` directory, or "-" for standard input. The path is copied. */
PCONV_API pconv_error *pconv_job_add_input(pconv_job *job, const char *path);

/*
 * Reads from the descriptor's current position, which a run may move. The descriptor is borrowed
 * and stays open. Here and in the next two ways to add an input, `name` is only used in messages,
 * and may be NULL.
 */
PCONV_API pconv_error *pconv_job_add_input_fd(pconv_job *job, int fd, const char *name);
/* The bytes are borrowed. */
PCONV_API pconv_error *pconv_job_add_input_memory(pconv_job *job, const void *bytes, size_t size,
                                                  const char *name);

/* Stores up to `size` bytes, and sets *got to their number. Setting it to 0 ends the input. */
typedef pconv_error *pconv_read_fn(void *context, void *bytes, size_t size, size_t *got);

PCONV_API pconv_error *pconv_job_add_input_callback(pconv_job *job, pconv_read_fn *callback,
                                                    void *context, const char *name);

/*
 * A file, or "-" for standard output. If `format` is NULL, the ending of the path selects the
 * format. A further ".gz" or ".zst" compresses the output. Both strings are copied.
 */
PCONV_API pconv_error *pconv_job_add_output(pconv_job *job, const char *path, const char *format);

/*
 * An output to a descriptor, a callback or memory has no name, so `format` must be given. If the
 * job fails, a descriptor or a callback may already have received part of the output.
 */
PCONV_API pconv_error *pconv_job_add_output_fd(pconv_job *job, int fd, const char *format);
PCONV_API pconv_error *pconv_job_add_output_callback(pconv_job *job, pconv_write_fn *callback,
                                                     void *context, const char *format);
/*
 * Each successful run sets *bytes to a new block, which the caller frees. A zero byte follows the
 * data, and is not counted in *size.
 */
PCONV_API pconv_error *pconv_job_add_output_memory(pconv_job *job, void **bytes, size_t *size,
                                                   const char *format);

/*
 * Receives the progress of the current phase ("reading", "naming", ...); `total` is 0 if unknown.
 * It may be called on any of the job's threads, but never on two at once. Returning false stops the
 * job with PCONV_ERROR_CANCELLED.
 */
typedef bool pconv_progress_fn(void *context, const char *phase, uint64_t done, uint64_t total);

PCONV_API void pconv_job_on_progress(pconv_job *job, pconv_progress_fn *callback, void *context);

/*
 * Runs the conversion. Regular files get their final names only once every output is complete, so a
 * failed run creates and replaces no file. On success the caller frees *report; `report` may be
 * NULL. A job can be run again, provided that its descriptors and callbacks can supply their input
 * again.
 */
PCONV_API pconv_error *pconv_job_run(pconv_job *job, pconv_report **report);

/*
 * Like pconv_job_run, but returns the profile, including each sample's time. The profile borrows
 * the job's options and cache.
 */
PCONV_API pconv_error *pconv_job_load(pconv_job *job, pconv_profile **profile);

/*
 * Jobs refuse to overwrite a recording, a jitdump, a program, or a profile in a format that the
 * library cannot write. This returns the same error for `path`, so that you can check before a long
 * run, or before writing a file yourself.
 */
PCONV_API pconv_error *pconv_check_output(const char *path);

/*
 * Removes the temporary files of all unfinished outputs. It is meant for a process that is about to
 * end, and is safe to call from a signal handler. Afterwards, no job can write a file.
 */
PCONV_API void pconv_abandon_outputs(void);

#endif
