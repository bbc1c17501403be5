#include "unwind/screening.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define HIGHEST_REGISTER 255
#define LONGEST_COMMON_ENTRY 1024 /* it is skimmed for each function */
#define TABLE_AT 12
#define ROW_SIZE 8

struct entries {
    struct cursor section;
    bool is_eh_frame;
};

/* r is a register, n a LEB128 number, b a block, p a pointer, and a digit so many bytes. libdw
 * stops at an instruction that is not here. */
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
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_def_cfa_sf] = "nn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_val_expression] = "rb",
    [DW_CFA_MIPS_advance_loc8] = "8",
    [DW_CFA_GNU_window_save] = "",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

/* libdw gives up on a longer number than this, and goes on after it. */
static uint64_t read_number(struct cursor *bytes)
{
    struct cursor longest = *bytes;
    longest.left = MIN(longest.left, 10);
    uint64_t number = cursor_uleb(&longest);
    cursor_take(bytes, (size_t)(longest.at - bytes->at));
    return longest.overrun ? UINT64_MAX : number;
}

static void skip_pointer(struct cursor *bytes, uint8_t encoding)
{
    unsigned form = encoding & 7;
    if (form == DW_EH_PE_uleb128)
        read_number(bytes);
    else
        cursor_take(bytes, form == DW_EH_PE_udata2 ? 2 : form == DW_EH_PE_udata4 ? 4 : 8);
}

static bool passes_instructions(struct cursor code, uint8_t encoding)
{
    while (code.left) {
        uint8_t opcode = cursor_u8(&code);
        const char *operand = opcode < COUNT_OF(operands)        ? operands[opcode]
                              : (opcode & 0xc0) == DW_CFA_offset ? "n"
                                                                 : "";
        if (!operand)
            break;
        for (; *operand; operand++) {
            uint64_t number = strchr("rnb", *operand) ? read_number(&code) : 0;
            if (*operand == 'r' && number > HIGHEST_REGISTER)
                return false;
            if (*operand == 'p')
                skip_pointer(&code, encoding);
            else if (*operand == 'b')
                cursor_take(&code, number);
            else if (*operand <= '8')
                cursor_take(&code, (uint64_t)(*operand - '0'));
        }
    }
    return true;
}

static uint8_t pointer_encoding(const Dwarf_CIE *common)
{
    struct cursor data =
        cursor_over(common->augmentation_data, common->augmentation_data_size, false);
    uint8_t encoding = DW_EH_PE_absptr;
    for (const char *letter = common->augmentation; *letter && data.left; letter++) {
        uint8_t byte = strchr("LRP", *letter) ? cursor_u8(&data) : 0;
        encoding = *letter == 'R' ? byte : encoding;
        if (*letter == 'P')
            skip_pointer(&data, byte);
    }
    return encoding;
}

static int read_entry(const struct entries *entries, Dwarf_Off at, Dwarf_Off *next,
                      Dwarf_CFI_Entry *entry)
{
    const unsigned char identity[EI_NIDENT] = {
        [EI_CLASS] = ELFCLASS64,
        [EI_DATA] = entries->section.swap != HOST_IS_BIG_ENDIAN ? ELFDATA2MSB : ELFDATA2LSB};
    Elf_Data data = {.d_buf = (void *)entries->section.at, .d_size = entries->section.left};
    *next = at;
    return at >= data.d_size
               ? 1
               : dwarf_next_cfi(identity, &data, entries->is_eh_frame, at, next, entry);
}

static struct cursor between(const uint8_t *start, const uint8_t *end)
{
    return cursor_over(start, end > start ? (size_t)(end - start) : 0, false);
}

/* One that libdw cannot read passes, since it will not be run. */
static bool passes_entry(const struct entries *entries, Dwarf_Off at, Dwarf_Off *next)
{
    Dwarf_CFI_Entry entry, common;
    if (read_entry(entries, at, next, &entry) != 0 || dwarf_cfi_cie_p(&entry) ||
        read_entry(entries, entry.fde.CIE_pointer, &at, &common) != 0 || !dwarf_cfi_cie_p(&common))
        return true;
    if (at - entry.fde.CIE_pointer > LONGEST_COMMON_ENTRY)
        return false;
    uint8_t encoding = pointer_encoding(&common.cie);
    struct cursor code = between(entry.fde.start, entry.fde.end);
    skip_pointer(&code, encoding);
    skip_pointer(&code, encoding);
    cursor_take(&code, *common.cie.augmentation == 'z' ? read_number(&code)
                                                       : common.cie.fde_augmentation_data_size);
    return common.cie.return_address_register <= HIGHEST_REGISTER &&
           passes_instructions(
               between(common.cie.initial_instructions, common.cie.initial_instructions_end),
               encoding) &&
           passes_instructions(code, encoding);
}

bool screening_passes_section(struct cursor section, bool is_eh_frame)
{
    const struct entries entries = {section, is_eh_frame};
    for (Dwarf_Off at = 0, next;; at = next) {
        if (!passes_entry(&entries, at, &next))
            return false;
        if (next <= at)
            return true;
    }
}

static uint32_t row_count(struct cursor header)
{
    return load_u32(header.at + TABLE_AT - 4, header.swap);
}

bool screening_can_search(struct cursor header)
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

/* The steps are libdw's, so that both end in the same row of a table that is out of order. */
bool screening_passes_address(const struct synthetic_section *header,
                              const struct synthetic_section *eh_frame, uint64_t address)
{
    size_t count = row_count(header->content);
    for (size_t low = 0, high = count; low < high;) {
        size_t row = (low + high) / 2;
        Dwarf_Off next;
        if (address < address_in(header, row, 0))
            high = row;
        else if ((low = row + 1) == count || address < address_in(header, low, 0))
            return passes_entry(&(struct entries){eh_frame->content, true},
                                address_in(header, row, 1) - eh_frame->address, &next);
    }
    return true;
}
