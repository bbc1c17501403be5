#pragma once

#include "profile/profile.h"

/* Counts how often the samples use each location, and each module's named and unnamed frames. */
MUST_CHECK pconv_error *profile_tally(struct profile *profile, unsigned threads);
