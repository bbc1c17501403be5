/* Refuses an output that would overwrite something irreplaceable, such as a recording. */
#pragma once

#include "convert/format_list.h"

enum output_role {
    ROLE_PROFILE, /* in any format that pconv writes */
    ROLE_REPORT,
    ROLE_BUNDLE,
    ROLE_SYMBOLS, /* a perf map, or machine code */
};

/* The options may be NULL. */
MUST_CHECK pconv_error *refuse_replacing(const char *output, enum output_role role,
                                         const pconv_options *options);
