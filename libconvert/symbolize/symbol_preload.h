/*
 * Loading symbols while samples are still read. Loading a large file is the work of one thread, and
 * the others would otherwise wait for it at the end.
 */
#pragma once

#include "base/parallel.h"
#include "symbols/source.h"

#include <stdatomic.h>

struct ahead_file {
    atomic_bool is_wanted;
    bool is_open;
    bool is_provisional; /* it was opened before its return addresses were known */
    struct symbol_source source;
};

/* A zeroed one, with its lock set up, loads nothing. */
struct ahead {
    struct sideline sideline;
    bool has_tried_kallsyms;

    const struct locator *locator;
    struct ahead_file *files; /* as the history numbers them */
    size_t count;
    bool is_useful;       /* there are threads to spare, and the files are known */
    pthread_mutex_t lock; /* guards the queue */
    uint32_t *queue;
    size_t queued, taken;
};

/* Reads this machine's kallsyms on the sideline, if a kernel's frame is likely to need it. */
void ahead_expect_kernel(struct ahead *ahead, const struct locator *locator);

/* Once the files are known. */
MUST_CHECK pconv_error *ahead_prepare(struct ahead *ahead, const struct locator *locator);
/* Any thread may call these two. The second opens one of the files that the first has named. */
void ahead_want(struct ahead *ahead, uint32_t file);
MUST_CHECK pconv_error *ahead_work(struct ahead *ahead);

/*
 * The file's source, opened now if need be. It stays open until ahead_deinit. Call this after the
 * last sample, and from one thread for each file.
 */
MUST_CHECK pconv_error *ahead_open(struct ahead *ahead, uint32_t file,
                                   struct symbol_source **source);
void ahead_deinit(struct ahead *ahead);
