/* From a sample's callchain, branch stack and instruction pointer to its frames. */
#pragma once

#include "formats/perf/annex.h"
#include "formats/perf/recording.h"
#include "ingest/reader.h"

/* One for each thread. A zeroed one with its recording set is ready. */
struct stack_reader {
    const struct recording *recording;
    VEC(uint64_t) scratch, corrected;
    struct spread_stack spread;
};

static inline void stack_reader_deinit(struct stack_reader *reader)
{
    free(reader->scratch.items);
    free(reader->corrected.items);
    free(reader->spread.words);
}

/* Adds the frames to the stack that the chunk has begun. */
MUST_CHECK pconv_error *stack_read(struct stack_reader *reader, const struct attr *attr,
                                   uint16_t misc, const struct perf_sample *sample,
                                   struct chunk *chunk);
