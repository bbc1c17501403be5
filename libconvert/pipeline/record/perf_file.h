/* Writing a perf.data: the header, the events, the records as they come, then the features. */
#pragma once

#include "base/build_id.h"
#include "base/output.h"
#include "events/attach.h"

struct listed_file {
    struct build_id id;
    uint64_t inode;
    bool in_kernel, has_changed;
};

/* A zeroed one is closed. */
struct perf_file {
    const struct attachment *attachment;
    struct output output;
    int spool;     /* where the output cannot seek; else -1 */
    uint64_t *ids; /* by open event */
    uint64_t attrs_offset, data_offset, data_size;
    uint64_t samples, lost;
    struct string_pool paths;
    VEC(struct listed_file) files; /* by path, less one */
};

/* Call perf_file_close whether or not this succeeds. */
MUST_CHECK pconv_error *perf_file_open(struct perf_file *file, const char *path,
                                       const struct attachment *attachment);
/* Writes whole records, and empties the text. */
MUST_CHECK pconv_error *perf_file_append(struct perf_file *file, struct text *records);
MUST_CHECK pconv_error *perf_file_finish(struct perf_file *file);
void perf_file_close(struct perf_file *file);

/* As the file has it. */
void perf_file_add_attr(const struct named_event *event, struct text *text);
/* Appends an event's ids, and returns how many there are. The text may be NULL. */
uint32_t perf_file_add_ids(const struct perf_file *file, size_t event, struct text *text);

/* features.c: appends the table of features, which starts at this offset, and their sections. */
MUST_CHECK pconv_error *perf_file_add_features(const struct perf_file *file, uint64_t offset,
                                               uint64_t *bits, struct text *text);
