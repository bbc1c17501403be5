/* The content of an .eh_frame, compiled and followed over a made-up stack on each processor. */
#include "targets.h"

#include "unwind/architecture.h"
#include "unwind/cfi.h"

#define SECTION_AT 0x100000
#define STACK_AT 0x7000

static struct machine_state some_state(const struct specimen *specimen)
{
    static uint64_t stack[64];
    struct machine_state state = {.known = UINT64_MAX >> specimen->size % 48,
                                  .stack =
                                      cursor_over(stack, sizeof stack, specimen->size % 5 == 0),
                                  .stack_start = STACK_AT};
    for (size_t i = 0; i < COUNT_OF(stack); i++)
        stack[i] = STACK_AT + 8 * (i + 2);
    for (size_t i = 0; i < MOST_REGISTERS; i++)
        state.registers[i] = STACK_AT + 8 * (i % 7);
    return state;
}

static bool follow_rules(const struct architecture *architecture, const struct specimen *specimen)
{
    struct cursor records = cursor_over(specimen->bytes, specimen->size, false);
    struct synthetic_section sections[CFI_SECTIONS] = {
        [CFI_EH_FRAME] = {NULL, records, SECTION_AT}};
    SCOPED(cfi_close) struct cfi cfi = {0};
    SCOPED(arena_deinit) struct arena rules = {0};
    EXPECT(!cfi_open(&cfi, architecture, false, sections));
    bool has_stepped = false;
    for (int count = 0; records.left && count < 16; count++) {
        /* After its length and its id, a function's record has the distance to its code. */
        uint64_t place = SECTION_AT + specimen->size - records.left + 8;
        struct cursor record = cursor_split(&records, cursor_u32(&records));
        cursor_u32(&record);
        uint64_t code = place + (uint64_t)(int32_t)cursor_u32(&record);
        for (uint64_t offset = 0; offset < 256; offset = 3 * offset + 1) {
            const struct rule *rule;
            struct machine_state state = some_state(specimen);
            enum stack_ending ending;
            EXPECT(!cfi_compile(&cfi, architecture, code + offset, &rules, &rule));
            for (int depth = 0; rule && depth < 4 && rule_step(rule, architecture, &state, &ending);
                 depth++)
                has_stepped = true;
        }
    }
    return has_stepped;
}

/* libdw is not instrumented, so the search would seldom get an expression through it. */
static void evaluate_as_operations(const struct specimen *specimen)
{
    Dwarf_Op operations[32];
    size_t count = MIN(specimen->size / 2, COUNT_OF(operations));
    const uint8_t *pair = specimen->bytes + specimen->size - 2 * count;
    for (size_t i = 0; i < count; i++, pair += 2)
        operations[i] = (Dwarf_Op){pair[0], (Dwarf_Word)(int8_t)pair[1], pair[1], 3 * i};
    struct machine_state state = some_state(specimen);
    struct evaluation result;
    EXPECT(
        !expression_evaluate(&(struct expression){operations, count}, &state, STACK_AT, &result) ||
        !result.left_copy);
}

bool fuzz_unwind_rules(const char *name, const struct specimen *specimen)
{
    (void)name;
    evaluate_as_operations(specimen);
    bool has_stepped = follow_rules(architecture_find("x86_64", 0), specimen);
    return follow_rules(architecture_find("aarch64", 0), specimen) || has_stepped;
}
