/* Regular expressions as users give them. */
#pragma once

#include "base/error.h"

#include <regex.h>

/* A POSIX extended expression, which may also use \d, (?:...) and a leading (?i). A zeroed one is
 * unset. */
struct pattern {
    regex_t compiled;
    bool is_set;
    bool lacks_memory; /* regexec ran out of memory, so a match may have been missed */
};

/* A NULL text leaves it unset. */
MUST_CHECK pconv_error *pattern_compile(struct pattern *pattern, const char *text);
void pattern_deinit(struct pattern *pattern);
pconv_error *pattern_check(const char *text);

bool pattern_matches(struct pattern *pattern, const char *text);
