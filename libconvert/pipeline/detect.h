/* Telling formats: an input's by its content, and an output's by its name. */
#pragma once

#include "formats/format.h"

/* `name` is the format that the user gave, or NULL. */
MUST_CHECK pconv_error *detect_input(const struct input *input, const char *name,
                                     const struct format **format);

MUST_CHECK pconv_error *detect_output(const char *path, const char *name,
                                      const struct format **format, enum compression *compression);
