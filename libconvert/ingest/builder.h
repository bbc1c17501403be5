/*
 * The inside of a builder, which turns one input's samples into part of a profile. Readers see only
 * reader.h. Frames that come as addresses are left in the input's capture, for the symbolizer.
 */
#pragma once

#include "ingest/expansion_limit.h"
#include "ingest/frame_numbers.h"
#include "ingest/pruning.h"
#include "ingest/reader.h"
#include "ingest/sample_filter.h"
#include "model/samples.h"
#include "symbolize/symbol_preload.h"
#include "symbolize/symbolizer.h"

/* What a job tells the builder of one of its inputs. All of it is borrowed. */
struct builder_setup {
    struct symbolizer *symbolizer; /* which also has the profile, the feedback and the threads */
    struct reading_options options;
    struct sample_filter *filter; /* NULL to keep every sample */
    pruning_list *prunings;
    int32_t run; /* as in struct event */
};

/* A mapping that came with an address, and belongs to no process. */
struct loose_region {
    struct region region;
    uint32_t id; /* in the history */
};

struct pconv_builder {
    struct builder_setup setup;
    struct profile *profile;
    struct capture *capture;
    size_t input_number; /* from 0; the bases of a comparison come last */
    struct expansion_limit expansion;
    struct frame_numbers frames;
    TABLE(struct loose_region, region) loose_regions;
    VEC(uint32_t) events; /* this input's events whose names must be unique */
    bool has_samples;
    uint32_t pruning_mark; /* the frame that is to end each stack, or NO_ID */
    frame_list marked_stack;
    uint32_t truncation_mark; /* the frame, or NO_ID until a reader has added it */

    bool has_ended_history;
    const struct architecture *architecture; /* NULL unless registers are of any use */
    struct symbol_preload preload;
    uint32_t idle_comm;

    struct public_state *public_state; /* NULL until a public function is called */
};

/* Call builder_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *builder_init(pconv_builder *builder, const struct builder_setup *setup,
                                     const pconv_input *input);
void builder_deinit(pconv_builder *builder);

/* Call it once the reader has returned. */
MUST_CHECK pconv_error *builder_finish(pconv_builder *builder);

/* For the other files of ingest/. */

/* Interns a string from the input, and enforces the limits on names. It may be NULL. */
MUST_CHECK pconv_error *builder_intern_name(pconv_builder *builder, const char *name, uint32_t *id);

/* Adds the labels of --label. */
MUST_CHECK pconv_error *builder_intern_thread(pconv_builder *builder, struct thread thread,
                                              uint32_t *id);

/* The region whose frames serve for this one's code too. NO_ID if that code has its own frames. */
uint32_t builder_shared_region(const pconv_builder *builder, uint32_t region);

/* The number of a raw frame that has its place in the history. Any thread may call it. */
MUST_CHECK pconv_error *builder_intern_raw_frame(pconv_builder *builder, struct raw_frame raw,
                                                 uint32_t *frame);

/* Adds to the history the processes that appear only in bare addresses. */
MUST_CHECK pconv_error *builder_report_bare_processes(pconv_builder *builder);

/* Moves the raw frames to the capture, and places those that waited for the history to end. */
MUST_CHECK pconv_error *builder_hand_over_frames(pconv_builder *builder);

/* Filters the samples, which it may reorder and change, and sums the rest into the profile. */
MUST_CHECK pconv_error *builder_commit(pconv_builder *builder, struct new_sample *samples,
                                       size_t count);

/* public_builder.c. Both accept a builder whose public functions were never called. */
MUST_CHECK pconv_error *public_state_finish(pconv_builder *builder);
void public_state_destroy(struct public_state *state);
