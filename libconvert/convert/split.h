/* --split-by: an output for each pid, comm or event. */
#pragma once

#include "convert/conversion.h"
#include "convert/outputs.h"

MUST_CHECK pconv_error *split_check(const struct destination *destination);

/* The value replaces {} in the destination's name, or goes before its ending. */
MUST_CHECK pconv_error *split_name_part(const struct destination *destination, const char *value,
                                        const pconv_job *job, struct text *path);

/* Adds and writes the outputs. */
MUST_CHECK pconv_error *split_write(struct conversion *conversion, const pconv_job *job,
                                    struct outputs *outputs);
