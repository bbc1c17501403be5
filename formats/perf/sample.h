/* The fields of a SAMPLE record. */
#pragma once

#include "formats/perf/attrs.h"

/* Its cursors point into the record, and are empty where a field is absent. */
struct perf_sample {
    uint64_t id, ip, time, period;
    uint64_t latency; /* in cycles, as perf mem records it; 0 if there is none */
    int32_t pid, tid, cpu;
    struct cursor counters; /* entries of counter_size bytes: a value, then perhaps an id */
    size_t counter_size, counter_id_at;
    struct cursor callchain;
    struct cursor raw;
    struct cursor branches; /* entries of BRANCH_SIZE bytes, which start with the source */
    uint64_t regs_abi;
    struct cursor regs;
    struct cursor stack; /* the bytes that are valid */
    struct cursor annex; /* what prec has added after the last field */
};

#define BRANCH_SIZE 24
#define LATENCY_FIELDS (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)

/* False if a length in it overruns the record. */
bool perf_sample_parse(struct perf_sample *sample, const struct attr *attr,
                       const struct cursor *record);

/* Puts the thread, the period and the user callchain that the raw data holds in the place of the
 * sample's own. */
bool perf_sample_unwrap_wait(struct perf_sample *sample);

/* The running total of one event, read when the sample was taken. */
struct counter_reading {
    uint64_t id;
    uint64_t tid; /* 0 unless each thread counts by itself */

    uint64_t value;
};

/* False after the last. */
bool perf_sample_next_counter(struct perf_sample *sample, const struct attr *attr,
                              struct counter_reading *reading);
