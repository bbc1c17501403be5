/*
 * What a format's code sees of the library: ingest/reader.h for reading, and a view of the profile
 * and a sink for writing. A format is a pconv_format, as a plug-in's is, and registry.c lists it.
 */
#pragma once

#include "ingest/reader.h"
#include "io/sink.h"
#include "views/view.h"

/* NULL past the last. */
const pconv_format *builtin_format(size_t index);
