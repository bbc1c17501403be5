/* Telling formats: an input's by its content, and an output's by its name. */
#pragma once

#include "convert/format_list.h"

struct detection {
    const pconv_format *format;
    bool is_no_profile; /* it is refused, and is not a profile that pconv cannot read either */
};

/* Text is recoded to UTF-8 on the way. */
MUST_CHECK pconv_error *detect_input(const pconv_options *options, pconv_input *input,
                                     struct detection *detection);

/* `name` is the format that the user gave, or NULL. */
MUST_CHECK pconv_error *detect_output(const pconv_options *options, const char *path,
                                      const char *name, const pconv_format **format,
                                      enum compression *compression);
