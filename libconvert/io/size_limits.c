#include "io/size_limits.h"

#include "io/memory_limits.h"

#include <inttypes.h>

#define SURELY_FITS (UINT64_C(16) << 20)
#define FREE_EXPANSION (UINT64_C(1) << 30)

pconv_error *check_memory_limit(const char *file, const char *what, uint64_t size)
{
    uint64_t limit = size <= SURELY_FITS ? SURELY_FITS : memory_usable(memory_limits_read()) / 2;
    if (size <= limit)
        return NULL;
    return error_new(PCONV_ERROR_INPUT,
                     "%s: %s needs %" PRIu64 " MiB, which is more than the limit of %" PRIu64
                     " MiB, half the memory that this process may have",
                     file, what, size >> 20, limit >> 20);
}

pconv_error *check_expansion_limit(const char *file, uint64_t packed, uint64_t unpacked,
                                   unsigned ratio, const char *advice)
{
    if (unpacked <= FREE_EXPANSION || (unpacked - FREE_EXPANSION) / ratio <= packed)
        return NULL;
    return error_new(PCONV_ERROR_INPUT,
                     "%s: it unpacks to more than the limit of 1 GiB and %u times its size; %s",
                     file, ratio, advice);
}
