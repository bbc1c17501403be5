#include "symbols/elf/stub_code.h"

#include "base/scan.h"

#include <elf.h>

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND "\xf2"
#define JUMP_TO_SLOT "\xff\x25"
#define PUSH_SLOT "\xff\x35"
#define PUSH_NUMBER "\x68"
#define PUSH_R11 "\x41\x53"
#define NUMBER_TO_R11 "\x41\xbb"
#define TWO_TRAPS "\xcc\xcc"

static bool skip_bytes(struct cursor *code, const char *bytes)
{
    return bytes_start_with(code->at, code->left, bytes) && cursor_take(code, strlen(bytes));
}

/* Whether what follows a jump at the start of a stub pads it to 8 bytes, and not to 16. */
static bool pads_short_stub(struct cursor rest)
{
    return skip_bytes(&rest, "\x90") || skip_bytes(&rest, "\x66\x90") ||
           (skip_bytes(&rest, TWO_TRAPS) && !skip_bytes(&rest, TWO_TRAPS));
}

/*
 * Each may start with endbr64.
 *   a head:  [push %r11] push SLOT(%rip); jmp *SLOT(%rip)
 *   a jump:  [mov $NUMBER, %r11d] [bnd] jmp *SLOT(%rip) [push $NUMBER; jmp HEAD]
 *   a half:  push $NUMBER; jmp HEAD
 * Only mold uses %r11.
 */
static struct stub_code read_x86(struct cursor code, uint64_t address)
{
    const uint8_t *first = code.at;
    bool is_marked = skip_bytes(&code, ENDBR64), saves_number = skip_bytes(&code, PUSH_R11);
    if (skip_bytes(&code, PUSH_SLOT))
        return (struct stub_code){STUB_HEAD, is_marked && saves_number ? 32 : 16};
    if (is_marked && skip_bytes(&code, PUSH_NUMBER))
        return (struct stub_code){STUB_NUMBER, 16, cursor_u32(&code)};
    bool has_number = skip_bytes(&code, NUMBER_TO_R11) && cursor_take(&code, 4);
    skip_bytes(&code, BND);
    if (saves_number || !skip_bytes(&code, JUMP_TO_SLOT))
        return (struct stub_code){STUB_NONE, 16};
    uint64_t distance = (uint64_t)(int32_t)cursor_u32(&code);
    return (struct stub_code){STUB_JUMP,
                              !is_marked && !has_number && pads_short_stub(code) ? 8 : 16,
                              address + (uint64_t)(code.at - first) + distance};
}

#define BTI_C 0xd503245f
#define SAVE_X16_X30 0xa9bf7bf0
#define AUTIA1716 0xd503219f
#define AUTIB1716 0xd50321df
#define BR_X17 0xd61f0220
#define NOP 0xd503201f
#define BRK_1000 0xd4207d00

/* Takes the next instruction if these of its bits are as expected, and returns it; else 0. */
static uint32_t take_masked(struct cursor *code, uint32_t mask, uint32_t expected)
{
    uint32_t word = code->left >= 4 ? load_u32(code->at, HOST_IS_BIG_ENDIAN) : 0;
    return (word & mask) == expected && cursor_take(code, 4) ? word : 0;
}

static bool take_word(struct cursor *code, uint32_t expected)
{
    return take_masked(code, UINT32_MAX, expected);
}

/*
 * [bti c] adrp x16, PAGE; ldr x17, [x16, OFFSET]; [add x16, x16, OFFSET] [autia1716] br x17
 * A head saves x16 and x30 before the adrp.
 */
static struct stub_code read_aarch64(struct cursor code, uint64_t address)
{
    const uint8_t *first = code.at;
    take_word(&code, BTI_C);
    bool is_head = take_word(&code, SAVE_X16_X30);
    uint64_t page = (address + (uint64_t)(code.at - first)) & ~UINT64_C(0xfff);
    uint32_t adrp = take_masked(&code, 0x9f00001f, 0x90000010);
    uint32_t ldr = take_masked(&code, 0xffc003ff, 0xf9400211);
    take_masked(&code, 0xffc003ff, 0x91000210);
    if (!take_word(&code, AUTIA1716))
        take_word(&code, AUTIB1716);
    if (!adrp || !ldr || !take_word(&code, BR_X17))
        return (struct stub_code){STUB_NONE, 4};
    /* Stubs are padded to a multiple of 8 bytes. A nop past that starts other code, such as _fini.
     */
    for (struct cursor rest = code;
         rest.at - first < 32 && (take_word(&rest, NOP) || take_word(&rest, BRK_1000));)
        if ((rest.at - first) % 8 == 0)
            code = rest;
    uint64_t pages = (adrp >> 29 & 3) | (adrp >> 5 & 0x7ffff) << 2;
    page += ((pages ^ 0x100000) - 0x100000) << 12;
    return (struct stub_code){is_head ? STUB_HEAD : STUB_JUMP, (uint64_t)(code.at - first),
                              page + UINT64_C(8) * (ldr >> 10 & 0xfff)};
}

bool stub_code_is_known(uint16_t machine)
{
    return machine == EM_X86_64 || machine == EM_AARCH64;
}

struct stub_code stub_code_read(uint16_t machine, struct cursor *code, uint64_t address)
{
    struct stub_code stub = (machine == EM_X86_64 ? read_x86 : read_aarch64)(*code, address);
    if (!cursor_take(code, stub.size))
        stub.kind = STUB_NONE;
    return stub;
}
