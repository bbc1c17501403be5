#pragma once

#include "formats/format.h"

/* Ends the event's name in the samples of a comparison's base. */
#define BASE_EVENT_SUFFIX " (base)"

pconv_error *jsonl_write(const pconv_profile *view, pconv_sink *sink);
