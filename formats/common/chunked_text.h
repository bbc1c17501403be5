/* Reading a large text on all threads. Each chunk takes the records that start in its stretch of
 * bytes. */
#pragma once

#include "ingest/reader.h"
#include "io/lines.h"

/* What one worker has of its own. */
struct text_worker {
    struct line_reader lines; /* at the first line of the chunk */
    uint64_t end;             /* of the chunk */
    struct bad_lines bad;
    struct text scratch[2];
} __attribute__((aligned(64)));

struct chunked_text {
    const pconv_input *input;
    const void *layout;   /* the reader's own */
    const char *expected; /* as for bad_lines_report */
    pconv_error *(*read_chunk)(const void *layout, struct text_worker *worker, struct chunk *chunk);
    /* As in struct chunk_reader. Their context is this struct. */
    pconv_error *(*describe_frame)(void *context, pconv_builder *builder, const char *text,
                                   bool is_leaf, uint32_t *frame);
    pconv_error *(*describe_event)(void *context, pconv_builder *builder, const char *text,
                                   uint32_t *event);

    struct text_worker *workers;
    struct bad_lines bad;
};

MUST_CHECK pconv_error *chunked_text_read(struct chunked_text *text, pconv_builder *builder);

/* A sample of the event that has this text. */
MUST_CHECK static inline pconv_error *chunk_add_text_sample(struct chunk *chunk, const char *event,
                                                            size_t length, struct decimal weight)
{
    uint32_t number;
    TRY(chunk_find_event(chunk, event, length, &number));
    return chunk_add_sample(chunk, number, weight);
}
