/* --fail-if: rules by which a CI job fails. */
#pragma once

#include "base/string_pool.h"
#include "views/view.h"

pconv_error *fail_rules_check_rule(const char *rule);

/* Adds a line for each way in which a rule holds. The profile must have been tallied. */
MUST_CHECK pconv_error *fail_rules_judge(const pconv_profile *view, const string_list *rules,
                                         struct string_pool *failures);
