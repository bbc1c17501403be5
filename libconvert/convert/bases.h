/* Expands the values of --diff, each a file, a folder or a pattern, into the runs of the base. */
#pragma once

#include "convert/format_list.h"

/* Appends their paths, and warns of what it passes over. */
MUST_CHECK pconv_error *bases_find(const pconv_options *options, struct feedback *feedback,
                                   string_list *runs);

/* Refuses an input that a folder or pattern of --diff also matches, which would hide a change. */
MUST_CHECK pconv_error *bases_refuse_input(const pconv_options *options, const string_list *runs,
                                           const char *input);
