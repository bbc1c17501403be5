/*
 * A symbol cache: loaded symbol tables, DWARF, unwind rules, kallsyms, perf maps and jitdumps.
 *
 * Any number of jobs may use one cache at once, from any threads. It notices files that changed,
 * and of a perf map or jitdump that grew it reads only the new part. What it holds never changes a
 * result.
 */
#ifndef LIBCONVERT_CACHE_H
#define LIBCONVERT_CACHE_H

#include <libconvert/error.h>

#include <stdint.h>

typedef struct pconv_cache pconv_cache;

/*
 * Beyond `limit` bytes, what has been idle longest is dropped; 0 asks for the default of 1 GiB.
 * What running jobs use is never dropped, and may exceed the limit.
 */
PCONV_API pconv_error *pconv_cache_new(uint64_t limit, pconv_cache **cache);
/* Only once everything that was given the cache is freed. Accepts NULL. */
PCONV_API void pconv_cache_free(pconv_cache *cache);

/* Later releases may add figures. */
typedef enum pconv_cache_figure {
    PCONV_CACHE_BYTES = 0,      /* held now, by estimate */
    PCONV_CACHE_HITS = 1,       /* requests that needed no reading */
    PCONV_CACHE_LOADS = 2,      /* files that were read whole */
    PCONV_CACHE_EXTENSIONS = 3, /* files of which only the new tail was read */
    PCONV_CACHE_EVICTIONS = 4,
} pconv_cache_figure;

/* 0 for an unknown figure. */
PCONV_API uint64_t pconv_cache_get_figure(pconv_cache *cache, pconv_cache_figure figure);

#endif
