/* An output that would replace, or be written into, something that is read. */
#pragma once

#include "convert/job.h"

/* The options' files count, and the job's inputs and one more file; those two may be NULL. */
MUST_CHECK pconv_error *refuse_overlap(const char *output, const pconv_options *options,
                                       const pconv_job *job, const char *file);
