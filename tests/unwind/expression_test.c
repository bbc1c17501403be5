/* DWARF expressions and Go's frames, against values worked out from their definitions. */
#include "tests/support/unit.h"
#include "unwind/architecture.h"

#include <dwarf.h>

#define STACK_AT 0x1000
#define FRAME_ADDRESS 0x5000
#define LIT(number)       \
    {                     \
        DW_OP_lit##number \
    }
#define SIGNED(number)                     \
    {                                      \
        DW_OP_consts, (Dwarf_Word)(number) \
    }

static struct machine_state some_state(void)
{
    static const uint64_t words[] = {0x1122334455667788, 0x4242};
    return (struct machine_state){.registers = {[3] = 30, [7] = STACK_AT},
                                  .known = 1 << 3 | 1 << 7,
                                  .stack = cursor_over(words, sizeof words, false),
                                  .stack_start = STACK_AT};
}

struct example {
    int64_t value;
    Dwarf_Op operations[7]; /* ended by a zero */
};

/* Each operation is given three bytes, as a jump has. */
static bool evaluate(struct example example, struct evaluation *result)
{
    struct machine_state state = some_state();
    size_t count = 0;
    for (; example.operations[count].atom; count++)
        example.operations[count].offset = 3 * count;
    return expression_evaluate(&(struct expression){example.operations, count}, &state,
                               FRAME_ADDRESS, result);
}

static void operations_of_two_values(void **state)
{
    (void)state;
    static const int64_t table[][2] = {
        {DW_OP_and, 2},     {DW_OP_or, -13},
        {DW_OP_xor, -15},   {DW_OP_plus, -11},
        {DW_OP_minus, -17}, {DW_OP_mul, -42},
        {DW_OP_div, -4},    {DW_OP_shl, -112},
        {DW_OP_shra, -2},   {DW_OP_shr, 0x1ffffffffffffffe},
        {DW_OP_mod, 2},     {DW_OP_eq, 0},
        {DW_OP_ne, 1},      {DW_OP_lt, 1},
        {DW_OP_le, 1},      {DW_OP_gt, 0},
        {DW_OP_ge, 0},
    };
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        struct evaluation result;
        assert_true(
            evaluate((struct example){0, {SIGNED(-14), LIT(3), {(uint8_t)table[i][0]}}}, &result));
        assert_int_equal(result.value, table[i][1]);
    }
}

static void other_operations(void **state)
{
    (void)state;
    static const struct example examples[] = {
        {35, {{DW_OP_breg3, 5}}},
        {28, {{DW_OP_bregx, 3, (Dwarf_Word)-2}}},
        {30, {{DW_OP_reg3}}},
        {FRAME_ADDRESS + 8, {{DW_OP_call_frame_cfa}, {DW_OP_plus_uconst, 8}, {DW_OP_nop}}},
        {0x4242, {{DW_OP_breg7, 8}, {DW_OP_deref}}},
        {HOST_IS_BIG_ENDIAN ? 0x1122 : 0x7788, {{DW_OP_breg7}, {DW_OP_deref_size, 2}}},
        {9, {LIT(3), {DW_OP_dup}, {DW_OP_mul}}},
        {1, {LIT(1), LIT(2), {DW_OP_over}}},
        {1, {LIT(1), LIT(2), LIT(3), {DW_OP_pick, 2}}},
        {1, {LIT(1), LIT(2), {DW_OP_drop}}},
        {4, {LIT(1), LIT(5), {DW_OP_swap}, {DW_OP_minus}}},
        {3, {LIT(1), LIT(2), LIT(3), {DW_OP_rot}, {DW_OP_drop}, {DW_OP_drop}}},
        {-3, {LIT(3), {DW_OP_neg}}},
        {-4, {LIT(3), {DW_OP_not}}},
        {3, {SIGNED(-3), {DW_OP_abs}}},
        {INT64_MIN, {SIGNED(INT64_MIN), SIGNED(-1), {DW_OP_div}}},
        {1, {LIT(1), {DW_OP_skip, 3}, LIT(2)}},
        {1, {LIT(1), LIT(9), {DW_OP_bra, 3}, LIT(2)}},
        {2, {LIT(1), LIT(0), {DW_OP_bra, 3}, LIT(2)}},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct evaluation result;
        assert_true(evaluate(examples[i], &result));
        assert_int_equal(result.value, examples[i].value);
    }
}

static void what_has_no_value(void **state)
{
    (void)state;
    /* The value says whether it failed for a word that was not copied. */
    static const struct example examples[] = {
        {false, {{DW_OP_plus}}},
        {false, {{DW_OP_breg4}}},
        {false, {LIT(1), LIT(0), {DW_OP_div}}},
        {false, {LIT(1), {DW_OP_skip, (Dwarf_Word)-3}}},
        {false, {LIT(1), {DW_OP_skip, (Dwarf_Word)-6}}},
        {true, {{DW_OP_breg7, 9}, {DW_OP_deref}}},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        struct evaluation result;
        assert_false(evaluate(examples[i], &result));
        assert_int_equal(result.left_copy, examples[i].value);
    }
}

static void go_on_aarch64_keeps_its_return_address_at_the_bottom(void **ignored)
{
    (void)ignored;
    const struct architecture *arm = architecture_find("aarch64", 0);
    struct machine_state state = some_state();
    state.registers[arm->stack_pointer] = STACK_AT + 8;
    state.known |= UINT64_C(1) << arm->stack_pointer;
    struct recovery recovery;
    struct rule rule = arm->in_go(32, &recovery);
    enum stack_ending ending;
    assert_true(rule_step(&rule, arm, &state, &ending));
    assert_int_equal(state.address, 0x4242);
    assert_int_equal(state.registers[arm->stack_pointer], STACK_AT + 40);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_of_two_values),
        cmocka_unit_test(other_operations),
        cmocka_unit_test(what_has_no_value),
        cmocka_unit_test(go_on_aarch64_keeps_its_return_address_at_the_bottom),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
