#include "formats/asm/disassembler.h"

#include "base/dynamic_library.h"
#include "base/sort.h"
#include "base/text.h"

#include <capstone/capstone.h>
#include <elf.h>

#define SPELL(number) #number
#define LIBRARY(major) "libcapstone.so." SPELL(major)

#define FUNCTIONS(X) X(cs_open) X(cs_close) X(cs_option) X(cs_malloc) X(cs_free) X(cs_disasm_iter)

struct capstone {
    struct {
        FUNCTIONS(DYNAMIC_MEMBER)
    } call;
    csh handle;
    cs_insn *decoded;
};

static void capstone_deinit(struct capstone *capstone)
{
    if (capstone->decoded)
        capstone->call.cs_free(capstone->decoded, 1);
    if (capstone->handle)
        capstone->call.cs_close(&capstone->handle);
}

static pconv_error *capstone_init(struct capstone *capstone, uint16_t machine)
{
    static const char *const names[] = {FUNCTIONS(DYNAMIC_NAME)};
    TRY(dynamic_load(LIBRARY(CS_API_MAJOR), names, COUNT_OF(names), &capstone->call));
    cs_mode mode = machine == EM_X86_64 ? CS_MODE_64 : machine == EM_386 ? CS_MODE_32 : CS_MODE_ARM;
    cs_err fault = capstone->call.cs_open(machine == EM_AARCH64 ? CS_ARCH_ARM64 : CS_ARCH_X86, mode,
                                          &capstone->handle);
    TRY_ALLOC(fault != CS_ERR_MEM);
    if (fault)
        return error_new(PCONV_ERROR_SYSTEM, "this Capstone was built without that processor");
    if (machine != EM_AARCH64)
        capstone->call.cs_option(capstone->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    TRY_ALLOC(capstone->decoded = capstone->call.cs_malloc(capstone->handle));
    return NULL;
}

void disassembly_deinit(struct disassembly *disassembly)
{
    free(disassembly->instructions.items);
    pool_deinit(&disassembly->texts);
}

bool disassembler_knows(uint16_t machine)
{
    return machine == EM_X86_64 || machine == EM_386 || machine == EM_AARCH64;
}

/* The bytes of an x86 operand, from its ModRM byte through its displacement. */
static size_t x86_operand_size(const uint8_t bytes[2])
{
    unsigned mode = bytes[0] >> 6, base = bytes[0] & 7;
    bool has_index = mode != 3 && base == 4;
    if (has_index)
        base = bytes[1] & 7;
    return 1 + has_index + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
}

/*
 * Capstone 4 lacks many vector instructions, which the C library's hottest functions are full of.
 * Their encoding is regular enough to give their length, so the instructions after them are still
 * right. Returns 0 for any other instruction.
 */
static size_t x86_vector_size(const uint8_t *code, size_t left)
{
    uint8_t bytes[8] = {0};
    memcpy(bytes, code, MIN(left, sizeof bytes));
    size_t prefix = *bytes == 0xc5 ? 2 : *bytes == 0xc4 ? 3 : *bytes == 0x62 ? 4 : 0;
    unsigned map = *bytes == 0xc5 ? 1 : bytes[1] & 7, opcode = bytes[prefix];
    if (!prefix || (map == 1 && opcode == 0x77)) /* vzeroupper has no operand */
        return prefix + (prefix > 0);
    bool has_immediate =
        map == 3 || (map == 1 && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
                                  (opcode >= 0xc4 && opcode <= 0xc6)));
    return prefix + 1 + x86_operand_size(bytes + prefix + 1) + has_immediate;
}

static bool is_branch(uint16_t machine, const char *mnemonic)
{
    if (machine == EM_AARCH64)
        return same_text(mnemonic, "b") || same_text(mnemonic, "bl") ||
               starts_with(mnemonic, "b.") || starts_with(mnemonic, "cb") ||
               same_text(mnemonic, "tbz") || same_text(mnemonic, "tbnz");
    /* A prefix such as "bnd" may come first. */
    const char *word = strrchr(mnemonic, ' ') ? strrchr(mnemonic, ' ') + 1 : mnemonic;
    return *word == 'j' || starts_with(word, "call") || starts_with(word, "loop");
}

/* The target is the last operand, if that is a bare number. */
static bool find_target(uint16_t machine, const cs_insn *decoded, uint64_t *target)
{
    const char *space = strrchr(decoded->op_str, ' '),
               *operand = space ? space + 1 : decoded->op_str;
    char *end;
    operand += *operand == '#';
    *target = strtoull(operand, &end, 0);
    return is_branch(machine, decoded->mnemonic) && end > operand && !*end;
}

static pconv_error *decode_one(const struct capstone *capstone, uint16_t machine,
                               const uint8_t *bytes, size_t room, struct instruction *instruction,
                               struct text *text)
{
    const uint8_t *at = bytes;
    size_t left = room, vector_size = machine == EM_X86_64 ? x86_vector_size(bytes, room) : 0;
    uint64_t address = instruction->address;
    cs_insn *decoded = capstone->decoded;
    if (capstone->call.cs_disasm_iter(capstone->handle, &at, &left, &address, decoded) &&
        (!vector_size || decoded->size == vector_size)) {
        instruction->size = decoded->size;
        instruction->has_target = find_target(machine, decoded, &instruction->target);
        text_format(text, *decoded->op_str ? "%-7s %s" : "%s", decoded->mnemonic, decoded->op_str);
        return text_error(text);
    }
    instruction->size = (uint32_t)MIN(room, machine == EM_AARCH64 ? 4 : MAX(vector_size, 1));
    text_add(text, "(not decoded:");
    for (size_t i = 0; i < instruction->size; i++)
        text_format(text, " %02x", bytes[i]);
    text_add_char(text, ')');
    return text_error(text);
}

pconv_error *disassemble(const struct machine_code *code, const uint64_t *starts,
                         size_t start_count, struct disassembly *disassembly)
{
    SCOPED(capstone_deinit) struct capstone capstone = {0};
    AUTO_FREE struct text text = {0};
    TRY(capstone_init(&capstone, code->machine));
    for (size_t done = 0; done < code->size; done += vec_last(&disassembly->instructions)->size) {
        struct instruction instruction = {code->address + done};
        size_t next = count_up_to(starts, start_count, sizeof *starts, instruction.address);
        size_t room = code->size - done;
        if (next < start_count)
            room = (size_t)MIN(room, starts[next] - instruction.address);
        text.size = 0;
        TRY(decode_one(&capstone, code->machine, (const uint8_t *)code->bytes + done, room,
                       &instruction, &text));
        TRY(pool_intern_bytes(&disassembly->texts, text.data, text.size, &instruction.text));
        TRY(vec_push(&disassembly->instructions, instruction));
    }
    return NULL;
}
