#pragma once

#include "base/feedback.h"
#include "profile/profile.h"

#include <libconvert/report.h>

/* The profile must have been tallied. Free *report whether or not this succeeds. */
MUST_CHECK pconv_error *report_create(const struct profile *profile,
                                      const struct feedback *feedback, pconv_report **report);
