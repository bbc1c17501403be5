/* The options that say how inputs are read, and which of their samples are kept. */
#pragma once

#include "base/string_list.h"

enum bpf_prints {
    BPF_PRINTS_AUTO,
    BPF_PRINTS_SUM,
    BPF_PRINTS_LAST,
};

/* In both structs, zeros are the defaults. */
struct reading_options {
    char *event;
    bool off_cpu, wall;
    char *unit, *bpf_stacks, *bpf_key;
    bool one_column, demangle;
    string_list labels;  /* KEY=VALUE, for all inputs or for each in turn */
    unsigned bpf_prints; /* enum bpf_prints */

    /* These follow from the outputs. */
    bool wants_lines, wants_timeline;
};

struct sample_filter_options {
    string_list pids, tids, comms, cpus, conditions;
    char *time;
};

/* How many of the first `count` labels have the key of this KEY=VALUE pair. */
static inline size_t count_labels_with_key(const string_list *labels, size_t count,
                                           const char *pair)
{
    size_t found = 0, length = strcspn(pair, "=") + 1;
    for (size_t i = 0; i < count; i++)
        found += strncmp(labels->items[i], pair, length) == 0;
    return found;
}
