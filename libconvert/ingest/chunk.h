/*
 * Samples on their way into a builder. A reader cuts its input into chunks, and decodes each into
 * a batch, on many threads at once. Batches join the profile in the order of their chunks.
 *
 * For each stack: batch_begin_stack, then its frames leaf first, then batch_add_sample once for
 * each event that it counts for.
 */
#pragma once

#include "base/decimal.h"
#include "base/parallel.h"
#include "ingest/builder.h"
#include "model/labels.h"

struct batch;

struct decoding {
    size_t chunks;
    void *context;
    pconv_error *(*decode)(void *context, unsigned lane, size_t chunk, struct batch *batch);
    task_fn *after; /* may be NULL; runs for one chunk at a time, in order, on the same lane */

    /* For text. These run as `after` does, once for each distinct text that a lane meets. */
    pconv_error *(*describe_frame)(void *context, pconv_builder *builder, const char *text,
                                   bool is_leaf, uint32_t *frame);
    pconv_error *(*describe_event)(void *context, pconv_builder *builder, const char *text,
                                   uint32_t *event);
};

/* Workers are numbered below settings_threads(builder->options). */
MUST_CHECK pconv_error *builder_decode(pconv_builder *builder, const struct decoding *decoding);

struct occasion {
    uint64_t when; /* on the history's scale */
    uint64_t time; /* or NO_TIME */
    int32_t pid, tid, cpu;
};

MUST_CHECK pconv_error *batch_begin_stack(struct batch *batch, const struct occasion *occasion);

/*
 * Adds 64-bit addresses in the host's byte order, aligned or not. The first `exact` of them are
 * instructions that were running; the rest are return addresses.
 */
MUST_CHECK pconv_error *batch_add_addresses(struct batch *batch, enum side side,
                                            const void *addresses, size_t count, size_t exact);

/*
 * Adds the user frames that the registers and the stack lead to. The state is used up. A precise
 * event's leaf lies a little before the state's address.
 */
MUST_CHECK pconv_error *batch_unwind(struct batch *batch, struct machine_state *state,
                                     uint64_t leaf);
/* Adds the state's address and these return addresses, and between them the link register's, if the
 * code there has not saved that. */
MUST_CHECK pconv_error *batch_add_linked(struct batch *batch, struct machine_state *state,
                                         const uint64_t *callers, size_t count);

/* Says that the stack is not whole, and why. */
MUST_CHECK pconv_error *batch_end_stack(struct batch *batch, enum stack_ending ending);

MUST_CHECK pconv_error *batch_add_sample(struct batch *batch, uint32_t event, int64_t weight);

/* Replaces the labels of the samples that follow for this stack. They are packed as in
 * model/labels.h. */
MUST_CHECK pconv_error *batch_set_labels(struct batch *batch, const struct text *packed);
/* A frame that the builder has already, such as a marker. */
MUST_CHECK pconv_error *batch_add_frame(struct batch *batch, uint32_t frame);
/* Moves the samples that follow for this stack to another time. */
void batch_set_time(struct batch *batch, uint64_t time);

/* The same steps for text, which needs no sealed builder. The comm may be empty. */
MUST_CHECK pconv_error *batch_begin_text_stack(struct batch *batch, const struct occasion *occasion,
                                               const char *comm, size_t length);
MUST_CHECK pconv_error *batch_add_text_frame(struct batch *batch, const char *text, size_t length);
MUST_CHECK pconv_error *batch_add_text_sample(struct batch *batch, const char *event, size_t length,
                                              struct decimal weight);
