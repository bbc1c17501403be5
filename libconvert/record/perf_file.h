/*
 * Writing a perf.data: the header, the events, the records as they come, then the features. The
 * file can be read at any moment. For that, a first copy of the features lies before the records,
 * and each write of records ends in a table that points back to it.
 */
#pragma once

#include "events/attach.h"
#include "record/store.h"
#include "record/survey.h"

/* A zeroed one is closed. */
struct perf_file {
    const struct attachment *attachment;
    const struct survey *survey;
    struct store store;
    struct text early_table;
    uint64_t early_bits;
    bool is_cut;   /* by a write that failed; it takes no more records */
    uint64_t *ids; /* by open event */
    uint64_t attrs_offset, data_offset, data_size;
    uint64_t samples, lost;
    bool is_compressed, has_enclosures;
    ZSTD_CCtx *packer;
};

/* Call perf_file_close whether or not this succeeds. */
MUST_CHECK pconv_error *perf_file_open(struct perf_file *file, const char *path,
                                       const struct attachment *attachment,
                                       const struct survey *survey, bool is_compressed);
/* Writes whole records, and empties the text. If there is no room, those that fit are kept. */
MUST_CHECK pconv_error *perf_file_append(struct perf_file *file, struct text *records);
/* The same, but compressed if the file is. */
MUST_CHECK pconv_error *perf_file_append_packed(struct perf_file *file, struct text *records);
/* A file that is cut, or has no room for its features, is delivered with its mark. */
MUST_CHECK pconv_error *perf_file_finish(struct perf_file *file);
void perf_file_close(struct perf_file *file);

/* As the file has it. */
void perf_file_add_attr(const struct named_event *event, struct text *text);
/* Appends an event's ids, and returns how many there are. The text may be NULL. */
uint32_t perf_file_add_ids(const struct perf_file *file, size_t event, struct text *text);

/* perf unpacks each compressed record into a buffer of this size. */
#define UNPACKED_LIMIT (512 << 10)

/*
 * features.c: appends the table of features, which starts at this offset, and their sections. The
 * table also lists the enclosures, if they have a size, and the caller writes those after the text.
 */
MUST_CHECK pconv_error *perf_file_add_features(const struct perf_file *file, uint64_t offset,
                                               uint64_t enclosed_size, uint64_t *bits,
                                               struct text *text);
