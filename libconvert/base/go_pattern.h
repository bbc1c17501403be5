/* Regular expressions in Go's syntax that come from an input, and so are not trusted. */
#pragma once

#include "base/pattern.h"

/* The pattern has to match a whole text. One that POSIX cannot express, or that would take regcomp
 * too much memory, is a PCONV_ERROR_USAGE. */
MUST_CHECK pconv_error *go_pattern_compile(struct pattern *pattern, const char *text);
