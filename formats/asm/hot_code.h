/* The routines in which samples ended, and where in them, from the heaviest routine down. */
#pragma once

#include "views/captions.h"

struct hot_place {
    uint64_t distance; /* from the routine's start */
    int64_t weight;
    bool is_exact; /* it was running. Otherwise a filter has hidden its callee, and it lies in the
                      call */
};

struct hot_routine {
    uint32_t routine; /* as in struct location; 0 for code that has none */
    uint32_t caption; /* the text of its outermost frame */
    uint32_t module;
    int64_t weight;
    VEC(struct hot_place) places; /* by distance */
};

struct hot_code {
    struct captions captions;
    TABLE(struct hot_routine, caption) routines;
};

/* Call hot_code_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *hot_code_init(struct hot_code *hot, const pconv_profile *view);
void hot_code_deinit(struct hot_code *hot);
