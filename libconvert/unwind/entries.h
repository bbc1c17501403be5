/* The entries of .eh_frame and .debug_frame, and their instructions, as bytes. */
#pragma once

#include "symbols/elf/synthetic.h"

#include <elfutils/libdw.h>

/* One function's entry, with the common entry that it refers to. */
struct frame_entry {
    uint64_t start, size; /* of the code; the start is 0 if it is encoded in a rare way */
    uint8_t encoding;     /* of addresses */
    Dwarf_CIE common;
    size_t common_size;
    struct cursor initial_instructions, instructions;
};

/*
 * False for a common entry, and for one that cannot be read. *next is the offset of the following
 * entry, or `at` where there is none.
 */
bool frame_entry_read(const struct synthetic_section *section, bool is_eh_frame, Dwarf_Off at,
                      Dwarf_Off *next, struct frame_entry *entry);

struct frame_instruction {
    uint8_t opcode; /* without the operand that three of them hold in their low bits */
    uint64_t operands[2];
    struct cursor block; /* an expression */
    bool names_register; /* in its first operand, and gives it a rule */
};

/* False at the end, and at an instruction that is not known, where libdw stops too. */
bool frame_instruction_read(struct cursor *code, uint8_t encoding,
                            struct frame_instruction *instruction);

/* Whether .eh_frame_hdr has a search table of the one form that linkers write. */
bool frame_header_can_search(struct cursor header);

/* The address of the entry that such a table gives for some code; 0 if it gives none. */
uint64_t frame_header_search(const struct synthetic_section *header, uint64_t address);
