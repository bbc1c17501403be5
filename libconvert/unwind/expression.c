/* DWARF expressions, as far as call-frame information may use them. */
#include "unwind/rule.h"

#include <dwarf.h>

#define MOST_DEPTH 64
#define MOST_STEPS 1000

struct machine {
    const struct machine_state *state;
    uint64_t frame_address;
    struct evaluation *result;
    uint64_t stack[MOST_DEPTH];
    size_t depth;
    bool failed;
};

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth == MOST_DEPTH)
        machine->failed = true;
    else
        machine->stack[machine->depth++] = value;
}

static uint64_t peek(struct machine *machine, uint64_t below)
{
    machine->failed |= below >= machine->depth;
    return below < machine->depth ? machine->stack[machine->depth - 1 - below] : 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static void push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    uint64_t value = 0;
    machine->failed |= !machine_get(machine->state, number, &value);
    push(machine, value + offset);
}

static void dereference(struct machine *machine, uint64_t size)
{
    uint64_t word = 0;
    if (!machine_read(machine->state, pop(machine), &word))
        machine->failed = machine->result->left_copy = true;
    if (size && size < 8 && machine->state->stack.swap != HOST_IS_BIG_ENDIAN)
        word >>= 64 - 8 * size;
    else if (size < 8)
        word &= (UINT64_C(1) << 8 * size) - 1;
    push(machine, word);
}

static uint64_t combine(struct machine *machine, unsigned operation, uint64_t left, uint64_t right)
{
    switch (operation) {
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_shr:
        return right < 64 ? left >> right : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)left >> MIN(right, 63));
    case DW_OP_eq:
        return left == right;
    case DW_OP_ne:
        return left != right;
    case DW_OP_lt:
        return (int64_t)left < (int64_t)right;
    case DW_OP_le:
        return (int64_t)left <= (int64_t)right;
    case DW_OP_gt:
        return (int64_t)left > (int64_t)right;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        break;
    }
    if (operation == DW_OP_mod && right)
        return left % right;
    if (operation == DW_OP_div && right)
        return right == UINT64_MAX ? -left : (uint64_t)((int64_t)left / (int64_t)right);
    machine->failed = true;
    return 0;
}

/* Takes the top `count` entries, and puts them back with the top one at the bottom. */
static void rotate(struct machine *machine, size_t count)
{
    peek(machine, count - 1);
    if (machine->failed)
        return;
    uint64_t *first = &machine->stack[machine->depth - count], top = first[count - 1];
    memmove(first + 1, first, (count - 1) * sizeof *first);
    *first = top;
}

static void execute(struct machine *machine, const Dwarf_Op *op)
{
    uint64_t top;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        push(machine, op->atom - DW_OP_lit0);
        break;
    case DW_OP_const1u ... DW_OP_consts:
        push(machine, op->number);
        break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(machine, op->atom - DW_OP_breg0, op->number);
        break;
    case DW_OP_bregx:
        push_register(machine, op->number, op->number2);
        break;
    case DW_OP_reg0 ... DW_OP_reg31:
    case DW_OP_regx:
        push_register(machine,
                      op->atom == DW_OP_regx ? op->number : (uint64_t)op->atom - DW_OP_reg0, 0);
        machine->result->is_value = true;
        break;
    case DW_OP_stack_value:
        machine->result->is_value = true;
        break;
    case DW_OP_call_frame_cfa:
        push(machine, machine->frame_address);
        break;
    case DW_OP_deref:
        dereference(machine, 8);
        break;
    case DW_OP_deref_size:
        dereference(machine, op->number);
        break;
    case DW_OP_dup:
        push(machine, peek(machine, 0));
        break;
    case DW_OP_over:
        push(machine, peek(machine, 1));
        break;
    case DW_OP_pick:
        push(machine, peek(machine, op->number));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
        rotate(machine, 2);
        break;
    case DW_OP_rot:
        rotate(machine, 3);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + op->number);
        break;
    case DW_OP_neg:
        push(machine, -pop(machine));
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_abs:
        top = pop(machine);
        push(machine, top >> 63 ? -top : top);
        break;
    case DW_OP_nop:
        break;
    default:
        top = pop(machine);
        push(machine, combine(machine, op->atom, pop(machine), top));
    }
}

/* A jump counts bytes from the end of its own three. Past the last operation is the end. */
static size_t jump_target(const struct expression *expression, const Dwarf_Op *jump)
{
    Dwarf_Word offset = jump->offset + 3 + (Dwarf_Word)(int16_t)jump->number;
    size_t at = 0;
    while (at < expression->count && expression->operations[at].offset != offset)
        at++;
    return at;
}

bool expression_evaluate(const struct expression *expression, const struct machine_state *state,
                         uint64_t frame_address, struct evaluation *result)
{
    *result = (struct evaluation){0};
    struct machine machine = {state, frame_address, result};
    for (size_t at = 0, steps = 0; at < expression->count && !machine.failed; steps++) {
        const Dwarf_Op *op = &expression->operations[at++];
        if (op->atom != DW_OP_skip && op->atom != DW_OP_bra)
            execute(&machine, op);
        else if (op->atom == DW_OP_skip || pop(&machine))
            at = jump_target(expression, op);
        machine.failed |= steps == MOST_STEPS;
    }
    result->value = pop(&machine);
    return !machine.failed;
}
