#pragma once

#include "model/profile.h"

/* Hides the frames by which interpreters call and dispatch. Built-ins and extensions stay. */
MUST_CHECK pconv_error *profile_fold_runtime(struct profile *profile);
