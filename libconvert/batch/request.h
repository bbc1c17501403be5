/* One line of --batch, as a job. */
#pragma once

#include "batch/attempt.h"
#include "io/json.h"

/* Sets the attempt's job, and *options, which has to outlive it and be freed. `format` may be NULL.
 */
MUST_CHECK pconv_error *request_read(const json_t *request, struct batch_context *batch_context,
                                     const char *format, pconv_options **options,
                                     struct attempt *attempt);
