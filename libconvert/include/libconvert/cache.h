/*
 * A symbol cache keeps loaded symbol tables, DWARF, unwind rules, kallsyms, perf maps and jitdumps.
 *
 * Any number of jobs may use one cache at once, from any threads. The cache notices when a file has
 * changed, and reads only the new part of a perf map or jitdump that has grown. Results are the
 * same with and without a cache.
 */
#ifndef LIBCONVERT_CACHE_H
#define LIBCONVERT_CACHE_H

#include <libconvert/error.h>

#include <stdint.h>

typedef struct pconv_cache pconv_cache;

/*
 * When the cache holds more than `limit` bytes, it drops the entries that have been unused longest.
 * A limit of 0 means the option "memory-limit" of the jobs that use the cache, or else a quarter of
 * the memory available to the process, up to 1 GiB. When the process is nearly out of memory, all
 * unused entries are dropped. Entries that running jobs use are never dropped, and may exceed the
 * limit.
 */
PCONV_API pconv_error *pconv_cache_new(uint64_t limit, pconv_cache **cache);
/* Call this only after freeing everything that was given the cache. Accepts NULL. */
PCONV_API void pconv_cache_free(pconv_cache *cache);

/* Later releases may add figures. */
typedef enum pconv_cache_figure {
    PCONV_CACHE_BYTES = 0,      /* an estimate of the memory held now */
    PCONV_CACHE_HITS = 1,       /* requests that needed no reading */
    PCONV_CACHE_LOADS = 2,      /* files that were read whole */
    PCONV_CACHE_EXTENSIONS = 3, /* files of which only the new tail was read */
    PCONV_CACHE_EVICTIONS = 4,
} pconv_cache_figure;

/* Returns 0 for an unknown figure. */
PCONV_API uint64_t pconv_cache_get_figure(pconv_cache *cache, pconv_cache_figure figure);

#endif
