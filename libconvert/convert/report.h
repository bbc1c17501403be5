#pragma once

#include "base/feedback.h"
#include "views/view.h"

#include <libconvert/report.h>

/* The profile must have been tallied. Free *report whether or not this succeeds. */
MUST_CHECK pconv_error *report_create(const pconv_profile *view, const string_list *rules,
                                      const struct feedback *feedback, pconv_report **report);
