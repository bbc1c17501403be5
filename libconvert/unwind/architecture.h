/* What unwinding has to know of a processor. To add one, write a file like x86_64.c and list it in
 * architecture.c. */
#pragma once

#include "unwind/rule.h"

#define NO_REGISTER 0xff

/* What the stubs of a PLT do to the stack. */
enum stub_table {
    STUBS_EAGER,        /* nothing */
    STUBS_LAZY,         /* each may push its number, and the head of the table pushes too */
    STUBS_LAZY_IN_HEAD, /* only the head pushes, as in mold's tables */
};

struct architecture {
    const char *names[2]; /* as uname -m prints it */
    uint16_t elf_machine;
    uint64_t perf_mask;     /* the registers that perf asks for */
    const uint8_t *of_perf; /* DWARF's number for each of perf's */
    size_t perf_registers;
    uint8_t stack_pointer, frame_pointer, program_counter;
    uint8_t registers; /* how many registers are tracked */
    bool has_link_register, signs_return_addresses;

    const struct rule *by_frame_pointer;
    /* For a PLT that has no call-frame information. */
    const struct rule *(*in_stub)(uint64_t offset, enum stub_table kind);
    /*
     * For a signal trampoline in a vDSO without call-frame information. NULL if it always has some.
     */
    const struct rule *in_trampoline;
    uint8_t trampoline_code[8];
    /* For the trampolines of python -X perf, if they have this size. May be NULL, and may give
     * NULL. */
    const struct rule *(*in_python_trampoline)(uint64_t offset, uint64_t size);
    /* For a Go function whose frame has this size so far. */
    struct rule (*in_go)(int32_t frame_size, struct recovery *recovery);
};

/* By the machine's name, or where that is empty by the registers. NULL if it is not supported. */
const struct architecture *architecture_find(const char *machine, uint64_t perf_mask);

const struct architecture *architecture_of_elf(uint16_t elf_machine);

/* Fills in all but the copy of the stack. False if the stack pointer or the address is missing. */
bool machine_state_from_perf(struct machine_state *state, const struct architecture *architecture,
                             uint64_t mask, struct cursor values);
