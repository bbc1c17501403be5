/* The values of the options. pipeline/options.c names and parses them. */
#pragma once

#include "base/vec.h"

#include <libconvert/options.h>

typedef VEC(char *) string_list;

enum weighting {
    WEIGH_PERIOD,
    WEIGH_SAMPLES,
};

/* A zeroed struct holds the defaults; an unset string is NULL. */
struct pconv_options {
    char *from;
    char *event;
    unsigned weight; /* enum weighting */
    bool fold_runtime;
    char *report;
    bool strict;
    unsigned jobs;

    char *symfs;
    string_list debug_dirs;
    char *kallsyms;
    char *vmlinux;
    char *vdso;
    string_list perf_maps, jitdumps, maps;
    string_list symbols;
    char *pack;
    bool debuginfod;
    unsigned debuginfod_timeout;
    bool no_jit;
    bool no_inline;
    bool no_demangle;
    bool no_symbolize;
};

/* How many threads may work at once. */
unsigned settings_threads(const pconv_options *options);
