/*
 * Which function a walk along frame pointers has skipped.
 *
 * After a function that keeps no frame, the walk reads the record of the nearest caller that keeps
 * one, and so reports where that caller returns to. The call before that address names the caller,
 * unless the function that it called has since jumped to another.
 */
#pragma once

#include "symbolize/chains/exports.h"

struct function_code {
    struct code_place start;

    size_t first_branch, branch_count; /* its tail calls, and what looks like a call */
    bool keeps_frame;
    bool may_jump_anywhere; /* it has an indirect tail call, or could not be read */
};

/* What the call before a return address leads to. */
struct call_site {
    uint32_t returned_to; /* the frame */

    bool is_direct;
    bool is_open; /* the list of owners may be incomplete */
    struct code_place target;
    const struct symbol *called; /* or NULL */
    /* The functions that may own the frame record: the one called, and those that it jumps to. */
    size_t first_owner, owner_count;
};

/* What one thread has read of functions. Zeroed, with its first two members set, it is empty. */
struct caller_search {
    struct code_view *view;
    struct exports *exports;
    TABLE(struct function_code, start) functions;
    VEC(struct branch) branches; /* of all those functions, with addresses for targets */
    TABLE(struct call_site, returned_to) sites;
    VEC(uint32_t) owners; /* of all those sites, as numbers of functions */
};

void caller_search_deinit(struct caller_search *search);

struct skipped_caller {
    bool is_known;
    struct code_place start; /* if it is known */
    bool leaves_gap;         /* functions that are not known may lie between it and the callee */
};

/* Both results are false if nothing was skipped. `returned_to` is the next frame of the chain. */
MUST_CHECK pconv_error *skipped_caller_find(struct caller_search *search,
                                            const struct raw_frame *frameless,
                                            const struct raw_frame *returned_to,
                                            struct skipped_caller *skipped);
