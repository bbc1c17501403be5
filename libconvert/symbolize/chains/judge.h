/* Finds where a chain turns into garbage, where it may have skipped a caller, and how it ends. */
#pragma once

#include "symbolize/chains/links.h"
#include "symbolize/chains/repair.h"

struct step_traits;
struct verdicts;

/* What is known of each frame. Any number of threads may use it. */
struct chain_judge {
    const struct capture *capture;
    struct chain_link *links;
    struct step_traits *steps;
    struct verdicts *verdicts;
};

/* Loads the files that have frames. Call chain_judge_deinit whether or not this succeeds. */
MUST_CHECK pconv_error *chain_judge_init(struct chain_judge *judge, struct recorded_code *code);
void chain_judge_deinit(struct chain_judge *judge);

struct judgement {
    uint32_t sound_depth; /* how many frames, from the leaf, are believed */
    VEC(uint32_t) skips;  /* the depths of the frames that may not be their callee's caller */
};

static inline void judgement_deinit(struct judgement *judgement)
{
    free(judgement->skips.items);
}

/* Overwrites the judgement, and fills in the outcome. The stack must not be empty. */
MUST_CHECK pconv_error *chain_judge_stack(const struct chain_judge *judge, struct code_view *view,
                                          struct stack stack, struct judgement *judgement,
                                          struct chain_outcome *outcome);
