/* --split-by: an output for each pid, comm or event. */
#pragma once

#include "pipeline/conversion.h"
#include "pipeline/outputs.h"

MUST_CHECK pconv_error *split_check(const struct destination *destination);

/* Adds and writes the outputs. The value replaces {} in a name, or goes before its ending. */
MUST_CHECK pconv_error *split_write(struct conversion *conversion, const pconv_job *job,
                                    struct outputs *outputs);
