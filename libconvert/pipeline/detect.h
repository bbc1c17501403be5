/* Telling formats: an input's by its content, and an output's by its name. */
#pragma once

#include "formats/format.h"

/* Text is recoded to UTF-8 on the way. */
MUST_CHECK pconv_error *detect_input(const pconv_options *options, pconv_input *input,
                                     struct feedback *feedback, const pconv_format **format);

/* `name` is the format that the user gave, or NULL. */
MUST_CHECK pconv_error *detect_output(const pconv_options *options, const char *path,
                                      const char *name, const pconv_format **format,
                                      enum compression *compression);
