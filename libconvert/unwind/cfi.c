#include "unwind/cfi.h"
#include "symbols/elf/library.h"
#include "unwind/entries.h"
#include "unwind/screening.h"

#include <dwarf.h>

pconv_error *cfi_open(struct cfi *cfi, const struct architecture *architecture, bool swap,
                      struct synthetic_section sections[CFI_SECTIONS])
{
    elf_library_watch_memory();
    sections[CFI_EH_FRAME].name = ".eh_frame";
    sections[CFI_EH_FRAME_HDR].name = ".eh_frame_hdr";
    sections[CFI_DEBUG_FRAME].name = ".debug_frame";
    struct cursor *eh_frame = &sections[CFI_EH_FRAME].content,
                  *debug_frame = &sections[CFI_DEBUG_FRAME].content;
    if (!frame_header_can_search(sections[CFI_EH_FRAME_HDR].content)) {
        sections[CFI_EH_FRAME_HDR].content.left = 0;
        eh_frame->left =
            screening_passes_section(&sections[CFI_EH_FRAME], true) ? eh_frame->left : 0;
    }
    debug_frame->left =
        screening_passes_section(&sections[CFI_DEBUG_FRAME], false) ? debug_frame->left : 0;
    cfi->header = sections[CFI_EH_FRAME_HDR];
    cfi->entries = sections[CFI_EH_FRAME];
    TRY(synthetic_elf_open(&cfi->elf, architecture->elf_machine, swap, sections, CFI_SECTIONS));
    if (eh_frame->left)
        cfi->eh_frame = dwarf_getcfi_elf(cfi->elf.elf);
    if (debug_frame->left && (cfi->dwarf = dwarf_begin_elf(cfi->elf.elf, DWARF_C_READ, NULL)))
        cfi->debug_frame = dwarf_getcfi(cfi->dwarf);
    return elf_library_check_memory(NULL);
}

void cfi_close(struct cfi *cfi)
{
    dwarf_cfi_end(cfi->eh_frame);
    dwarf_end(cfi->dwarf);
    synthetic_elf_close(&cfi->elf);
}

static void *copy_into(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

static pconv_error *keep_expression(struct arena *arena, const Dwarf_Op *operations, size_t count,
                                    const struct expression **kept)
{
    struct expression expression = {copy_into(arena, operations, count * sizeof *operations),
                                    count};
    TRY_ALLOC(expression.operations && (*kept = copy_into(arena, &expression, sizeof expression)));
    return NULL;
}

static bool fits_offset(Dwarf_Word number)
{
    return (int64_t)number == (int32_t)number;
}

static pconv_error *compile_frame_address(Dwarf_Frame *frame, struct arena *arena,
                                          struct rule *rule)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || !count) {
        rule->kind = RULE_DEAD_END;
        return NULL;
    }
    if (count > 1 || operations->atom != DW_OP_bregx || operations->number >= MOST_REGISTERS ||
        !fits_offset(operations->number2))
        return keep_expression(arena, operations, count, &rule->expression);
    rule->base = (uint8_t)operations->number;
    rule->offset = (int32_t)operations->number2;
    return NULL;
}

/*
 * libdw reports a register that no rule mentions as undefined, unless its own table lists it as
 * callee-saved, and up to 0.188 that table lacks rbx. So "undefined" is believed only for the
 * return address.
 */
static pconv_error *compile_recovery(Dwarf_Frame *frame, uint8_t number, struct arena *arena,
                                     struct rule *rule, struct recovery *recoveries)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
        return NULL;
    if (!count && operations && number == rule->return_register)
        rule->kind = RULE_OUTERMOST;
    if (!count)
        return NULL;
    struct recovery *recovery = &recoveries[rule->recovery_count++];
    *recovery = (struct recovery){number};
    if (operations->atom != DW_OP_call_frame_cfa || count > 2 ||
        (count == 2 &&
         (operations[1].atom != DW_OP_plus_uconst || !fits_offset(operations[1].number))))
        return keep_expression(arena, operations, count, &recovery->expression);
    recovery->offset = count == 2 ? (int32_t)operations[1].number : 0;
    return NULL;
}

/* The caller frees the result, which is NULL if nothing covers the address. */
static Dwarf_Frame *find_frame(struct cfi *cfi, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    bool is_harmless =
        !cfi->header.content.left || screening_passes_address(&cfi->header, &cfi->entries, address);
    if ((is_harmless && dwarf_cfi_addrframe(cfi->eh_frame, address, &frame) == 0) ||
        dwarf_cfi_addrframe(cfi->debug_frame, address, &frame) == 0)
        return frame;
    return NULL;
}

pconv_error *cfi_compile(struct cfi *cfi, const struct architecture *architecture, uint64_t address,
                         struct arena *arena, const struct rule **compiled)
{
    *compiled = NULL;
    elf_library_watch_memory();
    AUTO_FREE Dwarf_Frame *frame = find_frame(cfi, address);
    if (!frame)
        return elf_library_check_memory(NULL);
    struct rule rule = {RULE_KNOWN};
    int return_register = dwarf_frame_info(frame, NULL, NULL, &rule.is_signal_frame);
    if (return_register < 0 || return_register >= architecture->registers)
        return NULL;
    rule.return_register = (uint8_t)return_register;
    struct recovery recoveries[MOST_REGISTERS];
    TRY(compile_frame_address(frame, arena, &rule));
    /* The caller's stack pointer is the frame's address, except where a rule switches stacks. */
    for (uint8_t number = 0; number < architecture->registers; number++) {
        size_t before = rule.recovery_count;
        TRY(compile_recovery(frame, number, arena, &rule, recoveries));
        const struct expression *expression =
            rule.recovery_count > before ? recoveries[before].expression : NULL;
        if (number == architecture->stack_pointer && expression && expression->count == 2 &&
            expression->operations[0].atom == DW_OP_call_frame_cfa &&
            expression->operations[1].atom == DW_OP_stack_value)
            rule.recovery_count--;
    }
    TRY_ALLOC(rule.recoveries =
                  copy_into(arena, recoveries, rule.recovery_count * sizeof *recoveries));
    TRY(elf_library_check_memory(NULL));
    rule_find_shortcut(&rule);
    TRY_ALLOC(*compiled = copy_into(arena, &rule, sizeof rule));
    return NULL;
}
