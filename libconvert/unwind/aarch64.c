#include "unwind/architecture.h"

enum {
    FP = 29,
    LR,
    SP,
    PC
};

static const uint8_t of_perf[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                  11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                  22, 23, 24, 25, 26, 27, 28, FP, LR, SP, PC};

static const struct recovery frame_record[] = {{LR, -8}, {FP, -16}};

static const struct rule by_frame_pointer = {RULE_GUESSED, false, LR, FP,
                                             16,           NULL,  2,  frame_record};
static const struct rule at_entry = {RULE_KNOWN, false, LR, SP};
static const struct rule in_table_head = {RULE_KNOWN, false, LR, SP, 16};

/* The head of a lazy table pushes a pair in its first instruction. */
static const struct rule *in_stub(uint64_t offset, enum stub_table kind)
{
    return kind != STUBS_EAGER && offset >= 4 && offset < 32 ? &in_table_head : &at_entry;
}

/* The kernel's signal frame: 128 bytes of siginfo, then a ucontext whose registers start at 184. */
#define SAVED(number)                    \
    {                                    \
        number, 128 + 184 + 8 * (number) \
    }

static const struct recovery signal_frame[] = {
    SAVED(19), SAVED(20), SAVED(21), SAVED(22), SAVED(23), SAVED(24), SAVED(25),
    SAVED(26), SAVED(27), SAVED(28), SAVED(FP), SAVED(LR), SAVED(SP), SAVED(PC),
};

static const struct rule in_trampoline = {
    RULE_KNOWN, true, PC, SP, 0, NULL, COUNT_OF(signal_frame), signal_frame};

/* Go keeps the link register at the bottom of the frame. */
static struct rule in_go(int32_t frame_size, struct recovery *recovery)
{
    *recovery = (struct recovery){LR, -frame_size};
    return (struct rule){RULE_KNOWN, false, LR, SP, frame_size, NULL, frame_size != 0, recovery};
}

const struct architecture aarch64_architecture = {
    .names = {"aarch64", "arm64"},
    .elf_machine = EM_AARCH64,
    .perf_mask = (UINT64_C(1) << 33) - 1,
    .of_perf = of_perf,
    .perf_registers = COUNT_OF(of_perf),
    .stack_pointer = SP,
    .frame_pointer = FP,
    .program_counter = PC,
    .registers = SP + 1,
    .has_link_register = true,
    .signs_return_addresses = true,
    .by_frame_pointer = &by_frame_pointer,
    .in_stub = in_stub,
    .in_trampoline = &in_trampoline,
    .trampoline_code = {0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4}, /* mov x8, #139; svc 0 */
    .in_go = in_go,
};
