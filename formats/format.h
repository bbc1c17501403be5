/* What a format's code sees of the library. Its table is the public pconv_format, and registry.c
 * lists them. */
#pragma once

#include "io/input.h"
#include "io/sink.h"
#include "ingest/builder.h"
#include "views/view.h"

#include <libconvert/plugin.h>

/* Those that the options add, then the built-in ones. NULL past the last. The options may be NULL.
 */
const pconv_format *format_at(const pconv_options *options, size_t index);
/* NULL if there is none. */
const pconv_format *format_named(const pconv_options *options, const char *name);
