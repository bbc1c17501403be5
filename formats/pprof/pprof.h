#pragma once

#include "formats/format.h"

/* A comment that says by what a sample type's values were multiplied to be whole: this, the factor,
 * a space and the type. */
#define SCALE_COMMENT "pconv: values are scaled by "
/* The label that pprof's -diff_base puts on the base's samples, whose values are negated. */
#define BASE_LABEL "pprof::base"

pconv_error *pprof_write(const pconv_profile *view, pconv_sink *sink);
