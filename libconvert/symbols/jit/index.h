/* The perf maps and jitdumps of one recording, by process. Once open, any thread may ask it. */
#pragma once

#include "base/feedback.h"
#include "process/runtime.h"
#include "symbols/jit/table.h"
#include "symbols/locator.h"

/* One file, as it serves this recording. */
struct jit_source {
    const struct jit_table *table;
    const struct symbol_store *bundles; /* NULL unless it came from one, where it is `want` */
    struct want want;
    struct enclosed *enclosed; /* NULL unless the recording holds it, as `enclosed_file` */
    struct enclosed_file *enclosed_file;
    struct cache_entry *held;
    char *found_at;
    int fd;      /* open until the source is adopted; valid only with a table */
    char *path;  /* where the runtime wrote it, which is the same wherever it is found */
    int32_t pid; /* in the recording */
    bool is_timed;
    struct range_history retimed; /* the table's ranges, where those are on another clock */
    uint64_t last_time;           /* of its records, on the recording's clock */
};

/* Opens the file again, to read the code in it. */
MUST_CHECK pconv_error *jit_source_reopen(const struct jit_source *source, int *fd);

/* The sources of one space; NO_ID for none. */
struct jit_process {
    uint32_t dump, map;
};

struct jit_index {
    const struct history *history;
    struct space_traits *traits;   /* by space */
    struct jit_process *processes; /* by space */
    VEC(struct jit_source) sources;
};

/* Finds and loads the files. Call jit_index_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *jit_index_open(struct jit_index *index, const struct history *history,
                                       const struct locator *locator, struct feedback *feedback);
/* Accepts a zeroed index. */
void jit_index_deinit(struct jit_index *index);

struct jit_hit {
    uint32_t source; /* NO_ID if no generated code is known there */
    uint32_t code;
    bool is_inherited; /* from the process that this one was forked from */
};

/* The space may be NO_ID. */
struct jit_hit jit_index_find(const struct jit_index *index, uint32_t space, uint64_t address,
                              uint64_t time, struct validity *validity);

static inline const struct jit_code *jit_index_code(const struct jit_index *index,
                                                    struct jit_hit hit)
{
    return &index->sources.items[hit.source].table->codes.items[hit.code];
}

/* The space that has the sources which this one uses: itself, or one that it was forked from. NO_ID
 * if none has. */
uint32_t jit_index_owner(const struct jit_index *index, uint32_t space);

/* Where a source's "offsets" are asked for, this is the offset of an address in a piece of code. */
static inline uint64_t jit_offset(const struct jit_table *table, uint32_t code, uint64_t address)
{
    return (uint64_t)code << 32 | (address - table->codes.items[code].start);
}

static inline uint64_t jit_address(const struct jit_table *table, uint64_t offset)
{
    return table->codes.items[offset >> 32].start + (uint32_t)offset;
}
