/*
 * One job of a batch and its result. A stream is a file that waits on another program, like a FIFO.
 */
#pragma once

#include "batch/batch_context.h"

/* A zeroed struct has nothing. */
struct attempt {
    struct batch_context *batch_context;
    pconv_job *job;
    string_list written;
    pconv_report *report;
    pconv_error *error;

    bool reads_stream, writes_stream;
    bool option_reads_stream; /* an option names a stream, which is read without a copy */
    bool is_spent;            /* it has consumed a stream, so it cannot be retried */
    bool is_second_try;
    unsigned turns_held;
    VEC(int) copies; /* of the streams that it has read, in order */
    size_t next_copy;
    VEC(int) kept_open; /* output FIFOs, kept open so that a retry is not seen as their end */
    int64_t next_memory_check;
};

MUST_CHECK pconv_error *attempt_start(struct attempt *attempt, struct batch_context *batch_context,
                                      const pconv_options *options);
void attempt_deinit(struct attempt *attempt);

/* Call it once the job is described. */
MUST_CHECK pconv_error *attempt_find_streams(struct attempt *attempt);

static inline bool attempt_uses_stream(const struct attempt *attempt)
{
    return attempt->reads_stream || attempt->writes_stream || attempt->option_reads_stream;
}

/*
 * Runs the job once it gets a turn (turns.h). If it fails for lack of memory, space or descriptors,
 * it is retried once, alone and with an empty cache.
 */
MUST_CHECK pconv_error *attempt_run(struct attempt *attempt);
