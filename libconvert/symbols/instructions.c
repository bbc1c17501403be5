#include "symbols/instructions.h"

#include "base/cursor.h"
#include "base/scan.h"

#include <elf.h>

#define X86_CALL 0xe8
#define X86_JUMP 0xe9
#define X86_SHORT_JUMP 0xeb
#define X86_INDIRECT 0xff /* the next byte says whether it calls or jumps */
#define X86_TWO_BYTES 0x0f
#define X86_POP_FRAME 0x5d
#define X86_LEAVE 0xc9

bool instructions_are_known(uint16_t machine)
{
    return machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64;
}

/* Instructions are little-endian on both, whatever the data is. */
static uint32_t word_at(const uint8_t *bytes)
{
    return load_u32(bytes, HOST_IS_BIG_ENDIAN);
}

static unsigned x86_operation(uint8_t operand_byte)
{
    return operand_byte >> 3 & 7;
}

/* Whether the `length` bytes are one indirect call. Its operand decides how long it is. */
static bool is_x86_indirect_call(const uint8_t *bytes, size_t length)
{
    if (bytes[0] != X86_INDIRECT || x86_operation(bytes[1]) != 2)
        return false;
    unsigned mode = bytes[1] >> 6, base = bytes[1] & 7;
    bool has_index = mode != 3 && base == 4;
    if (has_index && length > 2)
        base = bytes[2] & 7;
    size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    return length == 2 + has_index + displacement;
}

/* The distance of a B or BL instruction, which holds it as a signed count of words in 26 bits. */
static int64_t aarch64_distance(uint32_t word)
{
    return 4 * ((int64_t)((word & 0x3ffffff) ^ 0x2000000) - 0x2000000);
}

static bool is_aarch64_call(uint32_t word)
{
    return (word & 0xfc000000) == 0x94000000;
}

struct call instructions_call_before(uint16_t machine, const uint8_t bytes[LONGEST_CALL])
{
    const uint8_t *end = bytes + LONGEST_CALL;
    uint32_t word = word_at(end - 4);
    if (machine == EM_AARCH64)
        return (struct call){
            .may_be_direct = is_aarch64_call(word),
            /* BLR, and its forms that authenticate the pointer. */
            .may_be_indirect =
                (word & 0xfffffc1f) == 0xd63f0000 || (word & 0xfefff800) == 0xd63f0800,
            .distance = aarch64_distance(word) - 4,
        };
    struct call call = {.may_be_direct = end[-5] == X86_CALL, .distance = (int32_t)word};
    for (size_t length = 2; length < LONGEST_CALL; length++)
        call.may_be_indirect |= is_x86_indirect_call(end - length, length);
    return call;
}

bool instructions_return_from_signal(const uint8_t *code, size_t size)
{
    /* mov $15, %rax; syscall */
    static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    return size >= sizeof sigreturn && memcmp(code, sigreturn, sizeof sigreturn) == 0;
}

static bool is_x86_indirect_jump(const uint8_t *code, size_t size)
{
    /* A notrack prefix and a register extension may come first. */
    for (; size && (*code == 0x3e || (*code & 0xf0) == 0x40); size--)
        code++;
    return size >= 2 && code[0] == X86_INDIRECT && x86_operation(code[1]) == 4;
}

static bool read_x86_branch(const uint8_t *code, size_t size, size_t at, struct branch *branch)
{
    const uint8_t *here = code + at;
    size_t left = size - at;
    int64_t next = (int64_t)at;
    if ((*here == X86_CALL || *here == X86_JUMP) && left >= 5)
        *branch = (struct branch){*here == X86_CALL ? BRANCH_CALL : BRANCH_JUMP,
                                  next + 5 + (int32_t)word_at(here + 1)};
    else if (*here == X86_TWO_BYTES && left >= 6 &&
             (here[1] & 0xf0) == 0x80) /* a conditional jump */
        *branch = (struct branch){BRANCH_JUMP, next + 6 + (int32_t)word_at(here + 2)};
    else if (*here == X86_SHORT_JUMP && left >= 2)
        *branch = (struct branch){BRANCH_JUMP, next + 2 + (here[1] ^ 0x80) - 0x80};
    else if ((*here == X86_POP_FRAME || *here == X86_LEAVE) &&
             is_x86_indirect_jump(here + 1, left - 1))
        *branch = (struct branch){BRANCH_INDIRECT_TAIL_CALL};
    else
        return false;
    return true;
}

static bool sets_aarch64_frame_pointer(uint32_t word)
{
    return (word & 0xff8003ff) == 0x910003fd; /* add x29, sp, #N */
}

static bool loads_aarch64_record(uint32_t word)
{
    return (word & 0xfe407c1f) == 0xa840781d; /* ldp x29, x30, ... */
}

static bool restores_aarch64_frame(const uint8_t *code, size_t before)
{
    const size_t longest_epilogue = 32;
    for (size_t at = before - MIN(before, longest_epilogue); at < before; at += 4)
        if (loads_aarch64_record(word_at(code + at)))
            return true;
    return false;
}

static bool read_aarch64_branch(const uint8_t *code, size_t size, size_t at, struct branch *branch)
{
    uint32_t word = size - at >= 4 ? word_at(code + at) : 0;
    if ((word & 0x7c000000) == 0x14000000) /* b or bl */
        *branch = (struct branch){is_aarch64_call(word) ? BRANCH_CALL : BRANCH_JUMP,
                                  (int64_t)at + aarch64_distance(word)};
    else if ((word & 0xfffffc1f) == 0xd61f0000 && restores_aarch64_frame(code, at)) /* br */
        *branch = (struct branch){BRANCH_INDIRECT_TAIL_CALL};
    else
        return false;
    return true;
}

typedef uint8_t byte_block __attribute__((vector_size(16)));

/* Passes over the bytes that start no branch, a block at a time. It stops short of the end. */
static size_t skip_to_x86_branch(const uint8_t *code, size_t size, size_t at)
{
    for (; size - at > sizeof(byte_block); at += sizeof(byte_block)) {
        byte_block first, second;
        memcpy(&first, code + at, sizeof first);
        memcpy(&second, code + at + 1, sizeof second);
        byte_block found =
            (byte_block)((first == X86_CALL) | (first == X86_JUMP) | (first == X86_SHORT_JUMP) |
                         (first == X86_LEAVE) | (first == X86_POP_FRAME) |
                         ((first == X86_TWO_BYTES) & ((second & 0xf0) == 0x80)));
        for (size_t half = 0; half < sizeof found; half += 8) {
            uint64_t marks = load_u64((const uint8_t *)&found + half, HOST_IS_BIG_ENDIAN);
            if (marks)
                return at + half + (size_t)__builtin_ctzll(marks) / 8;
        }
    }
    return at;
}

bool instructions_next_branch(uint16_t machine, const uint8_t *code, size_t size, size_t *position,
                              struct branch *branch)
{
    size_t step = machine == EM_AARCH64 ? 4 : 1;
    for (size_t at = *position; at < size; at += step) {
        if (machine != EM_AARCH64)
            at = skip_to_x86_branch(code, size, at);
        if (machine == EM_AARCH64 ? read_aarch64_branch(code, size, at, branch)
                                  : read_x86_branch(code, size, at, branch)) {
            *position = at + step;
            return true;
        }
    }
    return false;
}

bool instructions_set_frame_pointer(uint16_t machine, const uint8_t *code, size_t size)
{
    if (machine == EM_AARCH64) {
        for (size_t at = 0; at + 4 <= size; at += 4)
            if (sets_aarch64_frame_pointer(word_at(code + at)))
                return true;
        return false;
    }
    /* Code without frames also copies rsp to rbp, so only the usual prologue counts. */
    size_t marker = bytes_start_with(code, size, "\xf3\x0f\x1e\xfa") ? 4 : 0; /* endbr64 */
    return bytes_start_with(code + marker, size - marker, "\x55\x48\x89\xe5") ||
           bytes_start_with(code + marker, size - marker, "\x55\x48\x8b\xec");
}

/* A call, a return, a trap, or a jump without a condition. */
static bool ends_aarch64_run(uint32_t word)
{
    return (word & 0x7c000000) == 0x14000000 || (word & 0xfe000000) == 0xd6000000 ||
           (word & 0xffe0001f) == 0xd4200000;
}

bool instructions_lie_outside_aarch64_frame(const uint8_t *code, size_t size, size_t position)
{
    for (size_t at = position; at >= 4; at -= 4) {
        uint32_t word = word_at(code + at - 4);
        if (loads_aarch64_record(word))
            return true;
        if (ends_aarch64_run(word) || sets_aarch64_frame_pointer(word))
            break;
    }
    for (size_t at = position; at + 4 <= size; at += 4) {
        uint32_t word = word_at(code + at);
        if (sets_aarch64_frame_pointer(word))
            return true;
        if (ends_aarch64_run(word) || loads_aarch64_record(word))
            break;
    }
    return false;
}

bool instructions_change_go_frame(uint16_t machine, const uint8_t bytes[LONGEST_CALL])
{
    if (machine == EM_AARCH64) {
        const uint32_t save = 0xf81f83fd, set = 0xd10023fd; /* stur x29, [sp, -8]; sub x29, sp, 8 */
        return word_at(bytes) == save || word_at(bytes) == set;
    }
    static const char *const steps[] = {
        "\x48\x89\x6c\x24", "\x48\x89\xac\x24", "\x48\x89\x2c\x24", /* mov %rbp, N(%rsp) */
        "\x48\x8d\x6c\x24", "\x48\x8d\xac\x24", "\x48\x8d\x2c\x24", /* lea N(%rsp), %rbp */
        "\x48\x89\xe5",                                             /* mov %rsp, %rbp */
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (bytes_start_with(bytes, LONGEST_CALL, steps[i]))
            return true;
    /* Up to Go 1.20 a function ends in add $N, %rsp; ret, with the frame pointer restored. */
    return (bytes_start_with(bytes, LONGEST_CALL, "\x48\x83\xc4") && bytes[4] == 0xc3) ||
           (bytes_start_with(bytes, LONGEST_CALL, "\x48\x81\xc4") && bytes[7] == 0xc3);
}
