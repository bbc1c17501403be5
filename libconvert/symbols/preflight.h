#pragma once

#include "symbols/options.h"

/* Fails if a file or folder that the options name is not there, which would cost names silently. */
MUST_CHECK pconv_error *preflight_symbol_options(const struct symbol_options *options);
