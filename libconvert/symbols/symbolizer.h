/* Everything that finding symbols for one input depends on. Read-only, so threads share it. */
#pragma once

#include "base/settings.h"
#include "process/mapped_file.h"
#include "process/origin.h"
#include "symbols/cache.h"
#include "symbols/host.h"

struct symbolizer {
    const pconv_options *options;
    pconv_cache *cache;
    const struct origin *origin;
    const struct mapped_file *kernel; /* as recorded; may be NULL */
    const char *input_folder;         /* NULL for standard input */
    struct host host;
};
