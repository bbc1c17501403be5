/* Running a reader, with the checks that hold for every format. */
#pragma once

#include "ingest/builder.h"

MUST_CHECK pconv_error *read_checked(const pconv_format *format, pconv_builder *builder,
                                     const pconv_input *input);
