/* Refuses an output that would overwrite a file which the job reads. */
#pragma once

#include "convert/job.h"

/*
 * Checks against the files that options name, the job's inputs and `file`. Those two may be NULL.
 */
MUST_CHECK pconv_error *refuse_overlap(const char *output, const pconv_options *options,
                                       const pconv_job *job, const char *file);
