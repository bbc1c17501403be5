/* The options that change the stacks of a profile once they have their names. */
#pragma once

#include "base/common.h"

/* A zeroed struct holds the defaults. */
struct filter_options {
    char *focus, *ignore, *hide, *show; /* regular expressions */
    bool fold_runtime, show_interpreter;
    bool keep_kernel_addresses;
};
