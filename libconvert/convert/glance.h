/* What a file holds, as far as its start tells. A compressed file is not unpacked any further. */
#pragma once

#include "convert/format_list.h"

struct glance {
    struct text head;           /* unpacked */
    const pconv_format *format; /* NULL unless a reader claims it */
    bool is_no_profile;         /* false too for an empty file, and a profile that is not read */
};

/* For a regular file. The options may be NULL, and their --from does not count. */
MUST_CHECK pconv_error *glance_at(const char *path, const pconv_options *options,
                                  struct glance *glance);

/* Accepts a zeroed one. */
void glance_deinit(struct glance *glance);
