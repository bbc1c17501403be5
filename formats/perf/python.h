/* The Python frames that prec has put into a sample's annex. */
#pragma once

#include "base/cursor.h"
#include "ingest/reader.h"

/* One for each thread. A zeroed one is ready. */
struct python_reader {
    VEC(struct interpreted_frame) frames;
    VEC(struct interpreter_call) calls;
};

/* Weaves them into the chunk's stack. Of a malformed part, the calls before the fault are used. */
MUST_CHECK pconv_error *python_weave(struct python_reader *reader, struct cursor part,
                                     struct chunk *chunk);

/* For the chunk reader. */
MUST_CHECK pconv_error *python_describe_frame(void *context, pconv_builder *builder,
                                              const char *text, bool is_leaf, uint32_t *frame);

static inline void python_reader_deinit(struct python_reader *reader)
{
    free(reader->frames.items);
    free(reader->calls.items);
}
