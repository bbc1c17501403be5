#pragma once

#include "convert/format_list.h"
#include "convert/replacing.h"

#include <libconvert/job.h>
#include <sys/stat.h>

enum way {
    BY_PATH,
    BY_DESCRIPTOR,
    BY_MEMORY,
    BY_CALLBACK,
};

struct job_input {
    enum way way;
    char *name; /* the path, where it has one */
    int fd;
    const void *bytes;
    size_t size;
    pconv_read_fn *callback;
    void *context;
    bool *is_no_profile; /* set if it is in no known format; may be NULL */
};

struct destination {
    enum way way;
    char *path; /* NULL unless it goes by path or descriptor */
    const pconv_format *format;
    enum compression compression;
    enum output_role role;
    void **bytes;
    size_t *size;
    pconv_write_fn *callback;
    void *context;
};

typedef VEC(struct destination) destination_list;

struct pconv_job {
    const pconv_options *options;
    pconv_cache *cache; /* or NULL */
    VEC(struct job_input) inputs;
    destination_list destinations;
    string_list bases; /* the runs that --diff stood for when the job last began */
    pconv_progress_fn *on_progress;
    void *progress_context;
    bool has_literal_paths;       /* --split-by does not replace {} in the output paths */
    string_list *written;         /* gets the outputs' paths; may be NULL */
    const struct stat *listed_in; /* the file of jobs that it came from; may be NULL */

    /* Hooks for batches; NULL otherwise. This one is called instead of input_open. */
    pconv_error *(*open_path)(void *context, const char *path, pconv_input *, struct feedback *);
    void *open_context;
    /* Can refuse the outputs of --split-by before they get their names. */
    pconv_error *(*approve_parts)(void *context, const string_list *paths);
    void *approve_context;
};

/* Checks the destination, and sets its format and compression as pconv_job_add_output says. */
MUST_CHECK pconv_error *destination_choose_format(struct destination *destination,
                                                  const pconv_options *options, const char *path,
                                                  const char *format);

/* Call input_close whether or not this succeeds. */
MUST_CHECK pconv_error *job_input_open(const pconv_job *job, const struct job_input *given,
                                       pconv_input *input, struct feedback *feedback);
