/*
 * Names the frames of a job's inputs, once all of them have been read.
 *
 * Each input leaves a capture, which keeps that input's own account of its machine, so that a file
 * is always checked against the recording that mapped it. A binary with a build id is looked for
 * wherever any of the inputs had it. The symbolizer lives as long as the job does.
 */
#pragma once

#include "base/parallel.h"
#include "symbolize/capture.h"

struct symbolizer {
    struct profile *profile;
    const struct symbol_options *options;
    struct feedback *feedback;
    unsigned threads;
    bool shows_code; /* an output needs the routines of named code too */

    struct symbol_store store;
    VEC(struct capture *) captures;
    struct sideline loading_kallsyms;
    bool has_equal_frames; /* or equal stacks, which are merged once they have their names */
};

/*
 * Fill in the first four members before. The cache may be NULL. Call symbolizer_close whether or
 * not this succeeds.
 */
MUST_CHECK pconv_error *symbolizer_open(struct symbolizer *symbolizer, pconv_cache *cache);
/* Accepts a zeroed one. */
void symbolizer_close(struct symbolizer *symbolizer);

/* For the next input, whose path and folder may be NULL. The symbolizer owns the capture. */
MUST_CHECK pconv_error *symbolizer_add_capture(struct symbolizer *symbolizer, const char *path,
                                               const char *folder, struct capture **capture);

/* Starts to read this machine's kallsyms on another thread, if the capture is likely to need it. */
void symbolizer_expect_kernel(struct symbolizer *symbolizer, const struct capture *capture);

/* Gives every raw frame its location, and repairs the stacks that need it. */
MUST_CHECK pconv_error *symbolizer_run(struct symbolizer *symbolizer);
