/*
 * The few machine instructions that say how functions reach each other, on x86 and AArch64.
 *
 * x86 code is matched as bytes and is not decoded, so a match may be part of another instruction.
 * Callers rule those out by checking that a target is the start of a function.
 */
#pragma once

#include "base/common.h"

#define LONGEST_CALL 8

bool instructions_are_known(uint16_t machine);

/* What the bytes before a return address can be read as. Both may hold on x86. */
struct call {
    bool may_be_direct, may_be_indirect;
    int64_t distance; /* from the return address to the target of a direct call */
};

struct call instructions_call_before(uint16_t machine, const uint8_t bytes[LONGEST_CALL]);

/* Whether this is the code to which an x86-64 signal handler returns. Others return to the vDSO. */
bool instructions_return_from_signal(const uint8_t *code, size_t size);

enum branch_kind {
    BRANCH_CALL,
    BRANCH_JUMP,
    BRANCH_INDIRECT_TAIL_CALL, /* a jump through a pointer, just after the frame is given up */
};

struct branch {
    enum branch_kind kind;
    int64_t target; /* from the start of the code; 0 for an indirect one */
};

/* Finds the first branch from *position on, and moves past it. False if there is none. */
bool instructions_next_branch(uint16_t machine, const uint8_t *code, size_t size, size_t *position,
                              struct branch *branch);

/* Whether this code, which starts a function, has pointed the frame pointer at a frame record. */
bool instructions_set_frame_pointer(uint16_t machine, const uint8_t *code, size_t size);

/*
 * Whether the instruction at this position follows the one that restores the caller's frame
 * pointer, or comes before the one that sets the function's own, with no jump between.
 */
bool instructions_lie_outside_aarch64_frame(const uint8_t *code, size_t size, size_t position);

/*
 * Whether this is one of the few instructions in a Go prologue or epilogue at which the stack
 * pointer has moved, but the frame pointer is still or already the caller's.
 */
bool instructions_change_go_frame(uint16_t machine, const uint8_t bytes[LONGEST_CALL]);
