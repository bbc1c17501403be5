/*
 * Beyond the schema, a frame may have pconv's "kind", and a profile its "event", "weightUnit",
 * "pid", "tid" and "comm", so that a file reads back as it was. speedscope ignores them.
 */
#pragma once

#include "formats/format.h"

pconv_error *speedscope_write(const pconv_profile *view, pconv_sink *sink);
