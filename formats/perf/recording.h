/*
 * A perf.data that is being read. Build ids follow the data, and records are not in time order,
 * so there are two passes: scan.c goes through everything but the samples, in order, and
 * decode.c then takes the samples on all threads.
 */
#pragma once

#include "formats/perf/backward.h"
#include "formats/perf/tracepoints.h"
#include "formats/perf/waits.h"
#include "ingest/reader.h"
#include "io/input.h"

/* A run of records: the data section, a file of a directory, or what was compressed in either. */
struct stream {
    char *name;
    int fd; /* its own */
    uint64_t start, end;
    bool is_part;     /* it is one of the files data.0, data.1, ... of a directory */
    int64_t modified; /* when such a file had last been written, as it was opened */
};

struct record {
    uint32_t type;
    uint16_t misc;
    uint32_t stream;
    uint64_t offset;
    struct cursor body;
};

/* Records that follow each other with nothing between, the first and the last being samples. */
struct sample_run {
    uint32_t stream;
    uint64_t start, end;
    size_t first_reading, readings; /* the counters' totals just before this run */
};

struct latest_reading {
    struct counter_reading reading;
    size_t chunk; /* the last chunk that uses it, plus one */
};

struct deferred_chain {
    uint64_t cookie;
    int32_t tid;

    uint32_t addresses; /* in the pool of chains, in the file's byte order */
};

/* Records that share a fault, which is reported once. */
struct fault {
    uint64_t count;
    uint32_t stream, type; /* of the first */
    uint64_t offset;
};

struct recording {
    pconv_builder *builder;
    const pconv_input *input;
    bool swap;
    struct attrs attrs;
    VEC(struct stream) streams;

    VEC(struct sample_run) chunks;
    bool chunk_is_open;
    bool has_kernel_samples;
    TABLE(struct latest_reading, reading.tid) latest_readings;
    VEC(struct counter_reading) earlier_readings;
    backward_readings backward;
    TABLE(struct deferred_chain, tid) deferred;
    struct string_pool chains;

    struct tracepoints tracepoints;
    struct waits waits;
    uint32_t waiting_event, unknown_wait; /* an event and a frame */
    const struct attr *running;           /* whose samples are the CPU time of --wall; or NULL */

    uint64_t lost_records, lost_samples;
    struct fault unknown, malformed, orphaned, traced;
};

static inline void fault_note(struct fault *fault, const struct record *record)
{
    if (!fault->count++)
        *fault = (struct fault){1, record->stream, record->type, record->offset};
}

/* A record's place in the history: its time, or its position if some records have no time. */
static inline uint64_t recording_when(const struct recording *recording,
                                      const struct record *record, uint64_t time)
{
    return recording->attrs.all_timed ? time : ((uint64_t)record->stream << 48) + record->offset;
}

/* Takes over the descriptor. The name is `name` followed by `suffix`. */
MUST_CHECK pconv_error *recording_add_stream(struct recording *recording, const char *name,
                                             const char *suffix, int fd, uint64_t start,
                                             uint64_t end);

/* header.c: reads the attrs and features, and adds the streams. */
MUST_CHECK pconv_error *read_header(struct recording *recording);

/* features.c: `offset` is where the content lies in the input, for messages. */
MUST_CHECK pconv_error *read_feature(struct recording *recording, uint64_t feature,
                                     struct cursor content, uint64_t offset);
bool feature_is_used(uint64_t feature);
/* Overruns the body if the entry is malformed. */
MUST_CHECK pconv_error *read_build_id(struct recording *recording, uint16_t misc,
                                      struct cursor *body);

/* scan.c: the first pass. */
MUST_CHECK pconv_error *scan_streams(struct recording *recording);

/* sideband.c: takes in any record that is neither a sample nor compressed. */
MUST_CHECK pconv_error *read_sideband(struct recording *recording, struct record *record);

/* decode.c: the second pass. */
MUST_CHECK pconv_error *decode_samples(struct recording *recording);
