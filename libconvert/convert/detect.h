/* Detects the format of an input from its content, and that of an output from its name. */
#pragma once

#include "convert/format_list.h"

struct detection {
    const pconv_format *format;
    bool is_no_profile; /* it was refused because it is no profile at all */
};

/* Text is recoded to UTF-8 on the way. */
MUST_CHECK pconv_error *detect_input(const pconv_options *options, pconv_input *input,
                                     struct detection *detection);

/* `name` is the format that the user gave, or NULL. */
MUST_CHECK pconv_error *detect_output(const pconv_options *options, const char *path,
                                      const char *name, const pconv_format **format,
                                      enum compression *compression);
