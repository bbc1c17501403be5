/*
 * Generated code whose file does not say when it was there: a perf map, or a jitdump on another
 * clock. Where the file lists several functions at an address, a frame gets the one that the
 * samples prove, or else says which remain possible.
 */
#pragma once

#include "base/range_history.h"
#include "model/samples.h"
#include "symbols/jit/index.h"

struct capture;
struct raw_frame;

enum amendment_kind {
    AMEND_DROP_LINE, /* several versions of one function remain possible */
    AMEND_RENAME,    /* several functions do */
    AMEND_WITHHOLD,
};

/* A change to a frame's location, which waits until the frame has been named. */
struct amendment {
    uint32_t frame;
    enum amendment_kind kind;
    const char *name; /* pooled in the untimed_code */
};

/* A zeroed one has nothing to do. */
struct untimed_code {
    bool needs_times;
    uint64_t period_length; /* frames at reused addresses are kept apart by periods this long */
    VEC(struct validity) stack_times; /* of each stack's samples, from the input's first stack on */
    VEC(struct amendment) amendments;
    struct string_pool names;
};

/* Once the JIT files are open. */
void untimed_code_prepare(struct capture *capture);

/* Sets the period of a frame that was found in generated code. Any thread may call it. */
void untimed_code_date(const struct capture *capture, struct jit_hit hit, uint64_t when,
                       struct raw_frame *raw, struct validity *validity);

/* For samples that have just joined the profile. */
MUST_CHECK pconv_error *untimed_code_note(struct capture *capture, const struct new_sample *samples,
                                          size_t count);

/* After the last sample, and before the frames are named. */
MUST_CHECK pconv_error *untimed_code_decide(struct capture *capture);

/* Once they have their names. */
MUST_CHECK pconv_error *untimed_code_finish(struct capture *capture);

static inline void untimed_code_deinit(struct untimed_code *untimed)
{
    free(untimed->stack_times.items);
    free(untimed->amendments.items);
    pool_deinit(&untimed->names);
}
