/*
 * Where an emitter's bytes go: rendered in pieces on several threads, compressed, and written in
 * order. A gzip stream is a single member, because some viewers read no further than the first.
 */
#pragma once

#include "base/feedback.h"
#include "base/text.h"
#include "io/compression.h"
#include "io/output.h"

#include <libconvert/plugin.h>

MUST_CHECK pconv_error *sink_create(const struct output *output, enum compression compression,
                                    unsigned threads, struct feedback *feedback,
                                    void *format_context, pconv_sink **sink);
void sink_destroy(pconv_sink *sink);

/* Appends piece number `piece` to an empty text. Runs on many threads at once. */
typedef pconv_error *render_fn(const void *context, size_t piece, struct text *text);

MUST_CHECK pconv_error *sink_render(pconv_sink *sink, size_t pieces, render_fn *render,
                                    const void *context);

/* Writes the text as one piece, and empties it. */
MUST_CHECK pconv_error *sink_drain(pconv_sink *sink, struct text *text);

/* For an emitter that writes as it goes. Drains the text once it has reached 1 MiB. */
MUST_CHECK static inline pconv_error *sink_drain_if_full(pconv_sink *sink, struct text *text)
{
    return text->size >= ((size_t)1 << 20) || text->failed ? sink_drain(sink, text) : NULL;
}

/* Both are 0 unless the output is a terminal. */
struct terminal {
    size_t columns;
    bool has_color;
};

struct terminal sink_terminal(const pconv_sink *sink);

/* How many bytes it has taken, before compression. */
uint64_t sink_size(const pconv_sink *sink);

/* Ends the compressed stream. */
MUST_CHECK pconv_error *sink_finish(pconv_sink *sink);
