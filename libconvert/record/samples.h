/* Turns the kernel's samples into those of the file. */
#pragma once

#include "record/survey.h"

/* With `thins_stack`, the copy of the stack moves to the annex, as a sparse one. Python's frames go
 * there too. */
MUST_CHECK pconv_error *sample_add(struct survey *survey, const struct perf_event_attr *attr,
                                   const struct perf_event_header *sample, bool thins_stack,
                                   struct text *records);
