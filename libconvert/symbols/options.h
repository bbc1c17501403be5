/* The options that say where symbols are found, and how names are spelled. */
#pragma once

#include "base/string_list.h"

/* A zeroed struct holds the defaults. */
struct symbol_options {
    char *symfs, *kallsyms, *vmlinux, *vdso;
    string_list debug_dirs, perf_maps, jitdumps, maps, bundles;
    char *pack; /* the bundle to write */
    bool debuginfod;
    unsigned debuginfod_timeout;
    bool no_symbolize, no_native, no_jit, no_inline, no_demangle;
    char *memory_limit;
    char *cache_dir, *cache_limit; /* for the indexes on disk */
    bool no_cache;
};
