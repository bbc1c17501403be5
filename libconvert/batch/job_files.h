/* The files that a job names. */
#pragma once

#include "convert/job.h"

enum file_role {
    FILE_INPUT,   /* an input, or a base of --diff */
    FILE_SUPPORT, /* read for an option, such as --bpf-stacks */
    FILE_OUTPUT,  /* an output, a report or a bundle */
    FILE_PARTS,   /* the outputs of --split-by, with PART_MARK for the value */
};

#define PART_MARK "\1"

typedef pconv_error *job_file_fn(void *context, const char *path, enum file_role role);

MUST_CHECK pconv_error *job_each_file(const pconv_job *job, job_file_fn *callback, void *context);

/* Whether using the file means waiting for another program, as with a FIFO. */
bool file_is_stream(const char *path, enum file_role role);
