/* How to get from a frame to its caller's, at one address. Registers have DWARF's numbers. */
#pragma once

#include "base/cursor.h"
#include "process/stack_walk.h"

#include <elfutils/libdw.h>

#define MOST_REGISTERS 33

struct machine_state {
    uint64_t address;
    uint64_t registers[MOST_REGISTERS];
    uint64_t known;       /* a bit for each register */
    struct cursor stack;  /* the copy */
    uint64_t stack_start; /* its address */
};

struct expression {
    const Dwarf_Op *operations;
    size_t count;
};

/* Where the caller's value of a register is. Registers without one keep their value. */
struct recovery {
    uint8_t target;
    int32_t offset;                      /* it is stored this far from the frame's address */
    const struct expression *expression; /* or, if not NULL, where this says */
};

enum rule_kind {
    RULE_KNOWN,
    RULE_GUESSED, /* a frame pointer is assumed */
    RULE_OUTERMOST,
    RULE_DEAD_END, /* the function has switched stacks */
};

struct rule {
    uint8_t kind; /* enum rule_kind */
    bool is_signal_frame;
    uint8_t return_register;
    /* The frame's address (CFA) is a register plus an offset, or an expression's value. */
    uint8_t base;
    int32_t offset;
    const struct expression *expression;
    size_t recovery_count;
    const struct recovery *recoveries;
    uint32_t saved_bytes; /* for the fast path: how far below the CFA it reads; or 0 */
};

struct architecture;

/* Sets saved_bytes, which only makes the rule faster. */
void rule_find_shortcut(struct rule *rule);

/* Moves the state to the caller's frame. False, with the reason, where there is none to go to. */
bool rule_step(const struct rule *rule, const struct architecture *architecture,
               struct machine_state *state, enum stack_ending *ending);

/* False if the copy does not hold the word. */
static inline bool machine_read(const struct machine_state *state, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - state->stack_start;
    if (offset >= state->stack.left || state->stack.left - offset < sizeof *word)
        return false;
    *word = load_u64(state->stack.at + offset, state->stack.swap);
    return true;
}

static inline bool machine_get(const struct machine_state *state, uint64_t number, uint64_t *value)
{
    if (number >= MOST_REGISTERS || !(state->known >> number & 1))
        return false;
    *value = state->registers[number];
    return true;
}

/* expression.c */

struct evaluation {
    uint64_t value;
    bool is_value;  /* and not the address of one */
    bool left_copy; /* it failed because a word lay outside the copy */
};

bool expression_evaluate(const struct expression *expression, const struct machine_state *state,
                         uint64_t frame_address, struct evaluation *result);
