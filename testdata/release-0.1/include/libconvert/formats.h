/* The formats that this library reads and writes. All strings are static. */
#ifndef LIBCONVERT_FORMATS_H
#define LIBCONVERT_FORMATS_H

#include <libconvert/export.h>
#include <stddef.h>

enum {
    PCONV_FORMAT_READS = 1,
    PCONV_FORMAT_WRITES = 2,
};

/* The format with this index, or NULL past the last. Indexes may change between releases. */
PCONV_API const char *pconv_format_name(size_t index);

/* A mask of PCONV_FORMAT_* bits; 0 if there is no such format. */
PCONV_API unsigned pconv_format_abilities(const char *name);

/* A one-line description, or NULL if there is no such format. */
PCONV_API const char *pconv_format_description(const char *name);

/* An ending of output names that selects the format, such as ".pprof", or NULL past the last. */
PCONV_API const char *pconv_format_suffix(const char *name, size_t index);

#endif
