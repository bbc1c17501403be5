/*
 * Before 3.11, a code object knows its name but not its class. The source file tells: the name is
 * qualified if the file defines that name at the code's first line.
 */
#pragma once

#include "base/string_pool.h"
#include "base/table.h"

struct definition {
    uint32_t file, line;

    uint32_t qualified_name;
};

/* A zeroed one is empty. */
struct python_scopes {
    struct string_pool files, names;
    TABLE(struct definition, line) definitions;
};

/* Changes *name if the file, as this process sees it, tells more. */
MUST_CHECK pconv_error *python_qualify(struct python_scopes *scopes, int pid, const char *file,
                                       uint32_t line, const char **name);

static inline void python_scopes_deinit(struct python_scopes *scopes)
{
    pool_deinit(&scopes->files);
    pool_deinit(&scopes->names);
    table_deinit(&scopes->definitions);
}
