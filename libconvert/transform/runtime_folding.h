#pragma once

#include "model/profile.h"

/* Hides the frames by which interpreters call and dispatch. Built-ins and extensions stay. */
MUST_CHECK pconv_error *profile_fold_runtime(struct profile *profile);
/*
 * In the stacks that have Python's own frames, hides all of the interpreter's binary, so that its
 * time goes to the Python line. Extensions and other libraries stay.
 */
MUST_CHECK pconv_error *profile_fold_python(struct profile *profile);
