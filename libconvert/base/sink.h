/*
 * Where an emitter's bytes go: rendered in pieces on several threads, compressed, and written in
 * order. A gzip stream is a single member, because some viewers read no further than the first.
 */
#pragma once

#include "base/decompress.h"
#include "base/feedback.h"
#include "base/output.h"
#include "base/text.h"

struct sink;

MUST_CHECK pconv_error *sink_create(const struct output *output, enum compression compression,
                                    unsigned threads, struct feedback *feedback,
                                    struct sink **sink);
void sink_destroy(struct sink *sink);

/* Appends piece number `piece` to an empty text. Runs on many threads at once. */
typedef pconv_error *render_fn(const void *context, size_t piece, struct text *text);

MUST_CHECK pconv_error *sink_render(struct sink *sink, size_t pieces, render_fn *render,
                                    const void *context);

/* Writes the text as one piece, and empties it. */
MUST_CHECK pconv_error *sink_drain(struct sink *sink, struct text *text);

/* Ends the compressed stream. */
MUST_CHECK pconv_error *sink_finish(struct sink *sink);
