#include "unwind/entries.h"

#include <dwarf.h>

#define TABLE_AT 12
#define ROW_SIZE 8

/*
 * The operands of each instruction: r is a register that gets a rule, n an unsigned and s a signed
 * LEB128 number, b a block, p a pointer, and a digit that many bytes.
 */
static const char *const operands[0x40] = {
    [DW_CFA_nop] = "",
    [DW_CFA_set_loc] = "p",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rn",
    [DW_CFA_remember_state] = "",
    [DW_CFA_restore_state] = "",
    [DW_CFA_def_cfa] = "nn",
    [DW_CFA_def_cfa_register] = "n",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "rb",
    [DW_CFA_offset_extended_sf] = "rs",
    [DW_CFA_def_cfa_sf] = "ns",
    [DW_CFA_def_cfa_offset_sf] = "s",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rs",
    [DW_CFA_val_expression] = "rb",
    [DW_CFA_MIPS_advance_loc8] = "8",
    [DW_CFA_GNU_window_save] = "",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

/* libdw gives up on a longer number than this, and goes on after it. */
static uint64_t read_number(struct cursor *bytes, bool is_signed)
{
    struct cursor longest = *bytes;
    longest.left = MIN(longest.left, 10);
    uint64_t number = cursor_leb128(&longest, is_signed);
    cursor_take(bytes, (size_t)(longest.at - bytes->at));
    return longest.overrun ? UINT64_MAX : number;
}

static uint64_t read_fixed(struct cursor *bytes, size_t size)
{
    return size == 1 ? cursor_u8(bytes) : size == 2 ? cursor_u16(bytes) : cursor_word(bytes, size);
}

/* Reads an encoded pointer, without adding the base that it is relative to. */
static uint64_t read_pointer(struct cursor *bytes, uint8_t encoding)
{
    unsigned form = encoding & 7;
    bool is_signed = encoding & DW_EH_PE_signed;
    if (form == DW_EH_PE_uleb128)
        return read_number(bytes, is_signed);
    size_t size = form == DW_EH_PE_udata2 ? 2 : form == DW_EH_PE_udata4 ? 4 : 8;
    uint64_t sign = is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    return (read_fixed(bytes, size) ^ sign) - sign;
}

bool frame_instruction_read(struct cursor *code, uint8_t encoding,
                            struct frame_instruction *instruction)
{
    if (!code->left)
        return false;
    uint8_t opcode = cursor_u8(code);
    if (opcode >= COUNT_OF(operands)) {
        *instruction = (struct frame_instruction){opcode & 0xc0, {opcode & 0x3f}};
        instruction->names_register = instruction->opcode != DW_CFA_advance_loc;
        if (instruction->opcode == DW_CFA_offset)
            instruction->operands[1] = read_number(code, false);
        return true;
    }
    const char *forms = operands[opcode];
    if (!forms)
        return false;
    *instruction = (struct frame_instruction){opcode, .names_register = *forms == 'r'};
    for (size_t i = 0; forms[i]; i++) {
        uint64_t *operand = &instruction->operands[i];
        if (forms[i] == 'p')
            *operand = read_pointer(code, encoding);
        else if (forms[i] <= '8')
            *operand = read_fixed(code, (size_t)(forms[i] - '0'));
        else
            *operand = read_number(code, forms[i] == 's');
        if (forms[i] == 'b')
            instruction->block = cursor_split(code, *operand);
    }
    return true;
}

static uint8_t pointer_encoding(const Dwarf_CIE *common)
{
    struct cursor data =
        cursor_over(common->augmentation_data, common->augmentation_data_size, false);
    uint8_t encoding = DW_EH_PE_absptr;
    for (const char *letter = common->augmentation; *letter && data.left; letter++) {
        uint8_t byte = *letter == 'L' || *letter == 'R' || *letter == 'P' ? cursor_u8(&data) : 0;
        encoding = *letter == 'R' ? byte : encoding;
        if (*letter == 'P')
            read_pointer(&data, byte);
    }
    return encoding;
}

static bool read_any_entry(struct cursor section, bool is_eh_frame, Dwarf_Off at, Dwarf_Off *next,
                           Dwarf_CFI_Entry *entry)
{
    const unsigned char identity[EI_NIDENT] = {
        [EI_CLASS] = ELFCLASS64,
        [EI_DATA] = section.swap != HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB};
    Elf_Data data = {.d_buf = (void *)section.at, .d_size = section.left};
    *next = at;
    return at < data.d_size && dwarf_next_cfi(identity, &data, is_eh_frame, at, next, entry) == 0;
}

static struct cursor between(const uint8_t *start, const uint8_t *end, bool swap)
{
    return cursor_over(start, end > start ? (size_t)(end - start) : 0, swap);
}

bool frame_entry_read(const struct synthetic_section *section, bool is_eh_frame, Dwarf_Off at,
                      Dwarf_Off *next, struct frame_entry *entry)
{
    struct cursor content = section->content;
    Dwarf_CFI_Entry own, common;
    if (!read_any_entry(content, is_eh_frame, at, next, &own) || dwarf_cfi_cie_p(&own) ||
        !read_any_entry(content, is_eh_frame, own.fde.CIE_pointer, &at, &common) ||
        !dwarf_cfi_cie_p(&common))
        return false;
    entry->common = common.cie;
    entry->common_size = at - own.fde.CIE_pointer;
    entry->encoding = pointer_encoding(&common.cie);
    entry->initial_instructions =
        between(common.cie.initial_instructions, common.cie.initial_instructions_end, content.swap);
    struct cursor code = between(own.fde.start, own.fde.end, content.swap);
    entry->start = read_pointer(&code, entry->encoding);
    if ((entry->encoding & 0xf0) == DW_EH_PE_pcrel)
        entry->start += section->address + (uint64_t)(own.fde.start - content.at);
    else if (entry->encoding & 0xf0)
        entry->start = 0;
    entry->size = read_pointer(&code, entry->encoding);
    cursor_take(&code, *common.cie.augmentation == 'z' ? read_number(&code, false)
                                                       : common.cie.fde_augmentation_data_size);
    entry->instructions = code;
    return true;
}

static uint32_t row_count(struct cursor header)
{
    return load_u32(header.at + TABLE_AT - 4, header.swap);
}

bool frame_header_can_search(struct cursor header)
{
    static const uint8_t form[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                   DW_EH_PE_datarel | DW_EH_PE_sdata4};
    return header.left >= TABLE_AT && memcmp(header.at, form, sizeof form) == 0 &&
           row_count(header) && row_count(header) <= (header.left - TABLE_AT) / ROW_SIZE;
}

/* A row has the address of some code, then that of its entry. */
static uint64_t address_in(const struct synthetic_section *header, size_t row, size_t column)
{
    const uint8_t *cell = header->content.at + TABLE_AT + ROW_SIZE * row + 4 * column;
    return header->address + (uint64_t)(int32_t)load_u32(cell, header->content.swap);
}

/* Searches exactly as libdw does, so that both find the same row even in an unsorted table. */
uint64_t frame_header_search(const struct synthetic_section *header, uint64_t address)
{
    size_t count = row_count(header->content);
    for (size_t low = 0, high = count; low < high;) {
        size_t row = (low + high) / 2;
        if (address < address_in(header, row, 0))
            high = row;
        else if ((low = row + 1) == count || address < address_in(header, low, 0))
            return address_in(header, row, 1);
    }
    return 0;
}
