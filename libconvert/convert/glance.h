/* Finds a file's format from its start alone, without unpacking or copying the rest. */
#pragma once

#include "convert/format_list.h"

struct glance {
    struct text head;           /* unpacked */
    const pconv_format *format; /* NULL unless a reader claims it */
    bool is_no_profile;         /* as in struct detection, but false for an empty file */
};

/* For a regular file. The options may be NULL, and their --from does not count. */
MUST_CHECK pconv_error *glance_at(const char *path, const pconv_options *options,
                                  struct glance *glance);

/* Accepts a zeroed one. */
void glance_deinit(struct glance *glance);
