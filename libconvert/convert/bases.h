/* The runs that the values of --diff stand for. Each value is a file, a folder or a pattern. */
#pragma once

#include "convert/format_list.h"

/* Appends their paths, and warns of what it passes over. */
MUST_CHECK pconv_error *bases_find(const pconv_options *options, struct feedback *feedback,
                                   string_list *runs);

/* A folder or a pattern that takes in a new run would hide a part of any change. */
MUST_CHECK pconv_error *bases_refuse_input(const pconv_options *options, const string_list *runs,
                                           const char *input);
