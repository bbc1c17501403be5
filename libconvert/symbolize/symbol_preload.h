/*
 * Loads symbols while samples are still being read. Loading a large file is the work of one thread,
 * and the others would otherwise wait for it at the end.
 */
#pragma once

#include "symbolize/code_map.h"

#include <stdatomic.h>

/* A zeroed one loads nothing. */
struct symbol_preload {
    struct code_map *map;
    atomic_bool *is_wanted; /* by file */
    pthread_mutex_t lock;   /* guards the queue */
    uint32_t *queue;
    size_t queued, taken;
};

/* The map must have its JIT files open. */
MUST_CHECK pconv_error *symbol_preload_init(struct symbol_preload *preload, struct code_map *map);
void symbol_preload_deinit(struct symbol_preload *preload);

/* Any thread may call these two. The second loads one of the files that the first has asked for. */
void symbol_preload_want(struct symbol_preload *preload, uint32_t file);
MUST_CHECK pconv_error *symbol_preload_work(struct symbol_preload *preload);
