/* The distinct places that raw frames stand for, as questions for the engine. */
#pragma once

#include "symbolize/capture.h"
#include "symbolize/engine.h"

/* A question's rank is its site's region, and its asker is the number of the site. */
struct sites {
    VEC(struct inquiry) inquiries; /* none is empty */
    bool *is_in_kernel;            /* by inquiry */
    uint32_t *of_raw_frame;
    size_t count;
};

/* Call sites_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *sites_init(struct sites *sites, const struct capture *capture,
                                   const struct raw_frame *raw_frames, size_t count);
void sites_deinit(struct sites *sites);
