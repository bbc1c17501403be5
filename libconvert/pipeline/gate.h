/* --fail-if: rules by which a CI job fails. */
#pragma once

#include "base/string_pool.h"
#include "profile/view.h"

pconv_error *gate_check_rule(const char *rule);

/* Adds a line for each way in which a rule holds. The profile must have been tallied. */
MUST_CHECK pconv_error *gate_judge(const pconv_profile *view, struct string_pool *failures);
