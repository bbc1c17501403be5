/* The values of the options. convert/options.c names and parses them. */
#pragma once

#include "base/string_list.h"

#include <libconvert/options.h>

enum weighting {
    WEIGH_PERIOD,
    WEIGH_SAMPLES,
};

enum bpf_prints {
    BPF_PRINTS_AUTO,
    BPF_PRINTS_SUM,
    BPF_PRINTS_LAST,
};

enum grouping {
    GROUP_BY_COMM,
    GROUP_BY_PROCESS,
    GROUP_BY_THREAD,
    GROUP_BY_NOTHING
};
enum row_key {
    BY_FUNCTION,
    BY_LINE,
    BY_FILE,
    BY_MODULE,
    BY_THREAD
};
enum row_order {
    SORT_BY_SELF,
    SORT_BY_TOTAL,
    SORT_BY_NAME
};
enum split_key {
    SPLIT_NOT,
    SPLIT_BY_PID,
    SPLIT_BY_COMM,
    SPLIT_BY_EVENT
};

/* A zeroed struct holds the defaults; an unset string is NULL. */
struct pconv_options {
    char *from;
    char *event;
    unsigned weight; /* enum weighting */
    char *unit, *start_time, *bpf_stacks, *bpf_key;
    unsigned bpf_prints; /* enum bpf_prints */
    string_list labels;
    bool one_column, demangle, no_native;
    VEC(struct pconv_format *) formats; /* that a program or a plug-in added */

    string_list pids, tids, comms, cpus, conditions;
    char *time, *focus, *ignore, *hide, *show;
    bool off_cpu, wall, fold_runtime, lines;
    unsigned group_by; /* enum grouping */
    unsigned split_by; /* enum split_key */

    unsigned by;   /* enum row_key */
    unsigned sort; /* enum row_order */
    unsigned limit;
    string_list source_paths;

    string_list bases, rules;
    bool normalize;

    char *title, *subtitle, *min_width;
    unsigned width, colors;
    bool inverted, reverse, flamechart;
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
    char *memory_limit;
    bool debuginfod;
    unsigned debuginfod_timeout;
    bool no_jit;
    bool no_inline;
    bool no_demangle;
    bool keep_kernel_addresses;
    bool no_symbolize;
};

/* How many threads may work at once. */
unsigned settings_threads(const pconv_options *options);

const pconv_options *settings_or_defaults(const pconv_options *options);

/* How many of the first `count` KEY=VALUE pairs have the key of this one. */
size_t settings_count_key(const string_list *pairs, size_t count, const char *pair);
