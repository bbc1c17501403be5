/*
 * Reads a jitdump into the cache on a thread of its own, while the rest of the recording is still
 * being scanned. That only saves time: the search for JIT files decides later whether it is used.
 */
#pragma once

#include "base/parallel.h"
#include "symbols/jit/index.h"

/* A zeroed one is idle. */
struct early_dump {
    struct sideline sideline;
    const struct locator *locator;
    const char *path;         /* as its process saw it */
    struct jit_source source; /* keeps the table in the cache */
};

/* Starts if the mapped path is the first to announce a jitdump. The path must outlast the dump. */
void early_dump_offer(struct early_dump *dump, const struct locator *locator, const char *path);

/* Waits for the thread, and lets go of what it has read. */
void early_dump_end(struct early_dump *dump);
