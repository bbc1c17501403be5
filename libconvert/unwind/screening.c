#include "unwind/screening.h"

#include "unwind/entries.h"

#define HIGHEST_REGISTER 255
#define LONGEST_COMMON_ENTRY 1024 /* it is skimmed for each function */

static bool passes_instructions(struct cursor code, uint8_t encoding)
{
    for (struct frame_instruction next; frame_instruction_read(&code, encoding, &next);)
        if (next.names_register && next.operands[0] > HIGHEST_REGISTER)
            return false;
    return true;
}

/* One that libdw cannot read passes, since it will not be run. */
static bool passes_entry(const struct synthetic_section *section, bool is_eh_frame, Dwarf_Off at,
                         Dwarf_Off *next)
{
    struct frame_entry entry;
    return !frame_entry_read(section, is_eh_frame, at, next, &entry) ||
           (entry.common_size <= LONGEST_COMMON_ENTRY &&
            entry.common.return_address_register <= HIGHEST_REGISTER &&
            passes_instructions(entry.initial_instructions, entry.encoding) &&
            passes_instructions(entry.instructions, entry.encoding));
}

bool screening_passes_section(const struct synthetic_section *section, bool is_eh_frame)
{
    for (Dwarf_Off at = 0, next;; at = next) {
        if (!passes_entry(section, is_eh_frame, at, &next))
            return false;
        if (next <= at)
            return true;
    }
}

bool screening_passes_address(const struct synthetic_section *header,
                              const struct synthetic_section *eh_frame, uint64_t address)
{
    Dwarf_Off next;
    return passes_entry(eh_frame, true, frame_header_search(header, address) - eh_frame->address,
                        &next);
}
