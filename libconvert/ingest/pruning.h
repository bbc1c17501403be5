/*
 * A pprof's drop_frames and keep_frames. pprof applies them once addresses have their names, and
 * by then the stacks of all inputs lie in one table. So the reader ends each stack with a mark,
 * which pruning takes off again.
 */
#pragma once

#include "transform/frame_filter.h"

/* A zeroed one prunes nothing. */
struct pruning {
    struct pattern drop, keep;
    uint32_t mark; /* a frame */
};

/* `keep` may be empty. A pattern that cannot be used is a PCONV_ERROR_USAGE, and prunes nothing. */
MUST_CHECK pconv_error *pruning_start(struct pruning *pruning, struct profile *profile,
                                      const char *drop, const char *keep);
MUST_CHECK pconv_error *pruning_finish(struct pruning *pruning, struct profile *profile);
void pruning_deinit(struct pruning *pruning);

static inline bool pruning_is_on(const struct pruning *pruning)
{
    return pruning->drop.is_set;
}
