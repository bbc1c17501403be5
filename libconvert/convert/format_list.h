/* The formats that a job knows: those that its options add, and then the built-in ones. */
#pragma once

#include "convert/settings.h"
#include "formats/format.h"

/* Both give NULL if there is no such format. The options may be NULL. */
const pconv_format *format_at(const pconv_options *options, size_t index);
const pconv_format *format_named(const pconv_options *options, const char *name);
