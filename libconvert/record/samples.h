/* Turns the kernel's samples into those of the file. */
#pragma once

#include "record/survey.h"

/* With `thins_stack`, the copy of the stack moves to the annex, as a sparse one. */
void sample_add(struct survey *survey, const struct perf_event_attr *attr,
                const struct perf_event_header *sample, bool thins_stack, struct text *records);
