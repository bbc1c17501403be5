/* Everything that finding symbols for one input depends on. Read-only, so threads share it. */
#pragma once

#include "process/file_table.h"
#include "process/origin.h"
#include "symbols/enclosed.h"
#include "symbols/host.h"
#include "symbols/options.h"
#include "symbols/symbol_store.h"

struct locator {
    const struct symbol_options *options;
    struct symbol_store *store;
    const struct origin *origin;
    const struct mapped_file *kernel; /* as recorded; may be NULL */
    const char *input_folder;         /* NULL for standard input */
    const struct file_table *files;   /* all that the input maps; may be NULL */
    struct host host;
    const char *input_path;    /* NULL for standard input */
    struct enclosed *enclosed; /* NULL unless the input holds copies of files */
};
