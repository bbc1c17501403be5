#include "unwind/architecture.h"

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP
};

/* The flags and six segment registers come between. */
static const uint8_t of_perf[] = {
    RAX, RBX,         RCX,         RDX,         RSI,         RDI,         RBP,         RSP,
    RIP, NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER, NO_REGISTER,
    R8,  R9,          R10,         R11,         R12,         R13,         R14,         R15,
};

static const struct recovery frame_record[] = {{RIP, -8}, {RBP, -16}};

static const struct rule by_frame_pointer = {RULE_GUESSED, false, RIP, RBP,
                                             16,           NULL,  2,   frame_record};

static const struct rule after_pushes[] = {
    {RULE_KNOWN, false, RIP, RSP, 8, NULL, 1, frame_record},
    {RULE_KNOWN, false, RIP, RSP, 16, NULL, 1, frame_record},
    {RULE_KNOWN, false, RIP, RSP, 24, NULL, 1, frame_record},
};

/* A lazy stub pushes its number in its first 9 or 11 bytes, and the head of the table pushes again.
 */
static const struct rule *in_stub(uint64_t offset, enum stub_table kind)
{
    if (kind == STUBS_EAGER)
        return &after_pushes[0];
    if (kind == STUBS_LAZY_IN_HEAD)
        return &after_pushes[offset < 32 ? (offset >= 6) + (offset >= 12) : 0];
    return offset < 16 ? &after_pushes[offset < 6 ? 1 : 2] : &after_pushes[offset % 16 >= 9];
}

/* Its eleven bytes are sub $8, %rsp; call *%rcx; add $8, %rsp; ret. */
static const struct rule *in_python_trampoline(uint64_t offset, uint64_t size)
{
    return size == 11 ? &after_pushes[offset >= 4 && offset < 10] : NULL;
}

static struct rule in_go(int32_t frame_size, struct recovery *recovery)
{
    *recovery = frame_record[0];
    return (struct rule){RULE_KNOWN, false, RIP, RSP, frame_size + 8, NULL, 1, recovery};
}

const struct architecture x86_64_architecture = {
    .names = {"x86_64", "amd64"},
    .elf_machine = EM_X86_64,
    .perf_mask = 0xff0fff,
    .of_perf = of_perf,
    .perf_registers = COUNT_OF(of_perf),
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .program_counter = RIP,
    .registers = RIP + 1,
    .by_frame_pointer = &by_frame_pointer,
    .in_stub = in_stub,
    .in_python_trampoline = in_python_trampoline,
    .in_go = in_go,
};
