#include "unwind/frame_use.h"

#include "unwind/entries.h"

#include <dwarf.h>

/* Added to the offset of an entry that is in .debug_frame. */
#define IN_DEBUG_FRAME (UINT32_C(1) << 31)
#define MOST_REMEMBERED 8

static pconv_error *list_entries(struct frame_index *index, const struct synthetic_section *section,
                                 uint32_t mark)
{
    for (Dwarf_Off at = 0, next = 1; at < IN_DEBUG_FRAME - 1; at = next) {
        struct frame_entry entry;
        if (frame_entry_read(section, !mark, at, &next, &entry) && entry.start)
            TRY(range_map_add(&index->entries, entry.start, saturating_add(entry.start, entry.size),
                              (uint32_t)at | mark));
        if (next <= at)
            break;
    }
    return NULL;
}

pconv_error *frame_index_open(struct frame_index *index)
{
    if (!index->header.content.left)
        TRY(list_entries(index, &index->eh_frame, 0));
    TRY(list_entries(index, &index->debug_frame, IN_DEBUG_FRAME));
    return range_map_seal(&index->entries);
}

static bool find_entry(const struct frame_index *index, uint64_t address, struct frame_entry *entry)
{
    Dwarf_Off next;
    if (index->header.content.left &&
        frame_entry_read(&index->eh_frame, true,
                         frame_header_search(&index->header, address) - index->eh_frame.address,
                         &next, entry) &&
        address - entry->start < entry->size)
        return true;
    uint32_t at = range_map_find(&index->entries, address);
    return at != NO_ID &&
           frame_entry_read(at & IN_DEBUG_FRAME ? &index->debug_frame : &index->eh_frame,
                            !(at & IN_DEBUG_FRAME), at & ~IN_DEBUG_FRAME, &next, entry);
}

/* Where a register of the caller is. Offsets wrap, as they do in the rules. */
struct slot {
    enum {
        SLOT_UNCHANGED,
        SLOT_UNDEFINED,
        SLOT_ON_STACK,
        SLOT_ELSEWHERE
    } kind;
    uint64_t offset; /* from the frame's address */
};

struct row {
    uint64_t base, offset; /* of the frame's address; the offset is unknown after an expression */
    bool has_offset;
    struct slot frame_pointer, return_address;
};

struct interpreter {
    const struct frame_entry *entry;
    uint64_t frame_pointer; /* its number */
    uint64_t location;      /* where the row begins */
    struct row row, initial, remembered[MOST_REMEMBERED];
    size_t depth;
};

static void give_rule(struct interpreter *state, const struct frame_instruction *instruction)
{
    bool is_return = instruction->operands[0] == state->entry->common.return_address_register;
    if (!is_return && instruction->operands[0] != state->frame_pointer)
        return;
    struct slot *slot = is_return ? &state->row.return_address : &state->row.frame_pointer;
    uint8_t opcode = instruction->opcode;
    if (opcode == DW_CFA_offset || opcode == DW_CFA_offset_extended ||
        opcode == DW_CFA_offset_extended_sf)
        *slot =
            (struct slot){SLOT_ON_STACK, instruction->operands[1] *
                                             (uint64_t)state->entry->common.data_alignment_factor};
    else if (opcode == DW_CFA_restore || opcode == DW_CFA_restore_extended)
        *slot = is_return ? state->initial.return_address : state->initial.frame_pointer;
    else
        slot->kind = opcode == DW_CFA_undefined    ? SLOT_UNDEFINED
                     : opcode == DW_CFA_same_value ? SLOT_UNCHANGED
                                                   : SLOT_ELSEWHERE;
}

/* False where the row cannot be known. */
static bool change_row(struct interpreter *state, struct frame_instruction *instruction)
{
    struct row *row = &state->row;
    const uint64_t *operands = instruction->operands;
    uint64_t factor = (uint64_t)state->entry->common.data_alignment_factor;
    switch (instruction->opcode) {
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        row->base = operands[0];
        row->offset = operands[1] * (instruction->opcode == DW_CFA_def_cfa ? 1 : factor);
        row->has_offset = true;
        return true;
    case DW_CFA_def_cfa_register:
        row->base = operands[0];
        return true;
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        row->offset = operands[0] * (instruction->opcode == DW_CFA_def_cfa_offset ? 1 : factor);
        return true;
    case DW_CFA_def_cfa_expression:
        row->base = (uint64_t)cursor_u8(&instruction->block) - DW_OP_breg0;
        row->has_offset = false;
        return true;
    case DW_CFA_remember_state:
        if (state->depth == MOST_REMEMBERED)
            return false;
        state->remembered[state->depth++] = *row;
        return true;
    case DW_CFA_restore_state:
        if (!state->depth)
            return false;
        *row = state->remembered[--state->depth];
        return true;
    default:
        if (instruction->names_register)
            give_rule(state, instruction);
        return instruction->opcode != DW_CFA_set_loc;
    }
}

static bool is_advance(uint8_t opcode)
{
    return opcode == DW_CFA_advance_loc || opcode == DW_CFA_advance_loc1 ||
           opcode == DW_CFA_advance_loc2 || opcode == DW_CFA_advance_loc4;
}

/* Runs up to the row of the address, and lowers *end to where that ends. */
static bool run(struct interpreter *state, struct cursor code, uint64_t address, uint64_t *end)
{
    struct frame_instruction instruction;
    while (frame_instruction_read(&code, state->entry->encoding, &instruction)) {
        if (!is_advance(instruction.opcode)) {
            if (!change_row(state, &instruction))
                return false;
            continue;
        }
        state->location += instruction.operands[0] * state->entry->common.code_alignment_factor;
        if (state->location > address) {
            *end = MIN(*end, state->location);
            break;
        }
    }
    return true;
}

static enum frame_state state_of(const struct row *row, const struct architecture *architecture)
{
    if (row->return_address.kind == SLOT_UNDEFINED)
        return STATE_OUTERMOST;
    if (row->base == architecture->frame_pointer)
        return STATE_FRAMED;
    /* In an epilogue GCC still lists the slots that were popped, which lie below the stack. */
    bool is_popped = row->has_offset && row->base == architecture->stack_pointer &&
                     0 - row->frame_pointer.offset > row->offset;
    bool is_record = row->frame_pointer.kind == SLOT_ON_STACK && !is_popped &&
                     row->return_address.kind == SLOT_ON_STACK &&
                     row->frame_pointer.offset + 8 == row->return_address.offset;
    return is_record ? STATE_RECORD_SAVED : STATE_FRAMELESS;
}

void frame_index_describe(const struct frame_index *index, const struct architecture *architecture,
                          uint64_t address, struct frame_use *use)
{
    struct frame_entry entry;
    if (!find_entry(index, address, &entry))
        return;
    struct interpreter state = {&entry, architecture->frame_pointer, entry.start};
    uint64_t end = saturating_add(entry.start, entry.size);
    if (!run(&state, entry.initial_instructions, address, &end))
        return;
    state.initial = state.row;
    if (!run(&state, entry.instructions, address, &end))
        return;
    use->state = strchr(entry.common.augmentation, 'S') ? STATE_SIGNAL_RETURN
                                                        : state_of(&state.row, architecture);
    use->saves_return_address = state.row.return_address.kind != SLOT_UNCHANGED;
    use->end = MAX(end, use->end);
}

struct extent frame_index_function_at(const struct frame_index *index, uint64_t address)
{
    struct frame_entry entry;
    return find_entry(index, address, &entry) ? (struct extent){entry.start, entry.size}
                                              : (struct extent){0};
}
