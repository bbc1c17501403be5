#include "unwind/rule.h"

#include "unwind/architecture.h"

static bool find_frame_address(const struct rule *rule, const struct machine_state *state,
                               uint64_t *address, enum stack_ending *ending)
{
    if (LIKELY(!rule->expression)) {
        bool is_known = machine_get(state, rule->base, address);
        *address += (uint64_t)(int64_t)rule->offset;
        return is_known;
    }
    struct evaluation result;
    bool is_known = expression_evaluate(rule->expression, state, 0, &result);
    *address = result.value;
    if (result.left_copy)
        *ending = ENDS_WITH_COPY;
    return is_known;
}

enum outcome {
    FOUND,
    UNCHANGED,
    NOT_COPIED,
    NOT_KNOWN,
};

static inline enum outcome recover(const struct recovery *recovery,
                                   const struct machine_state *state, uint64_t frame_address,
                                   uint64_t *value)
{
    struct evaluation place = {frame_address + (uint64_t)(int64_t)recovery->offset};
    if (UNLIKELY(recovery->expression) &&
        !expression_evaluate(recovery->expression, state, frame_address, &place))
        return place.left_copy ? NOT_COPIED : NOT_KNOWN;
    *value = place.value;
    if (place.is_value || machine_read(state, place.value, value))
        return FOUND;
    /* In an epilogue GCC still lists the slots that were popped, and so are back in their
     * registers. */
    const uint64_t largest_pop = 512;
    return state->stack_start - place.value - 1 < largest_pop ? UNCHANGED : NOT_COPIED;
}

/*
 * The fast path for nearly every frame: its address is a register plus an offset, and all that it
 * saved is in the copy. Otherwise this returns false and changes nothing.
 */
static inline bool step_plainly(const struct rule *rule, const struct architecture *architecture,
                                struct machine_state *state)
{
    uint64_t frame_address;
    if (!rule->saved_bytes || architecture->has_link_register || state->stack.swap ||
        !machine_get(state, rule->base, &frame_address))
        return false;
    frame_address += (uint64_t)(int64_t)rule->offset;
    uint64_t top = frame_address - state->stack_start;
    if (top < rule->saved_bytes || top > state->stack.left ||
        frame_address < state->registers[architecture->stack_pointer])
        return false;
    state->registers[architecture->stack_pointer] = frame_address;
    for (const struct recovery *saved = rule->recoveries;
         saved < rule->recoveries + rule->recovery_count; saved++) {
        state->registers[saved->target] = load_u64(state->stack.at + top + saved->offset, false);
        state->known |= UINT64_C(1) << saved->target;
    }
    state->address = state->registers[rule->return_register];
    return true;
}

void rule_find_shortcut(struct rule *rule)
{
    uint32_t saved_bytes = 0;
    bool is_plain = rule->kind == RULE_KNOWN && !rule->expression && !rule->is_signal_frame,
         saves_return = false;
    for (size_t i = 0; i < rule->recovery_count; i++) {
        const struct recovery *saved = &rule->recoveries[i];
        is_plain &= !saved->expression && saved->offset <= -(int32_t)sizeof(uint64_t);
        saves_return |= saved->target == rule->return_register;
        saved_bytes = MAX(saved_bytes, -(uint32_t)saved->offset);
    }
    rule->saved_bytes = is_plain && saves_return ? saved_bytes : 0;
}

bool rule_step(const struct rule *rule, const struct architecture *architecture,
               struct machine_state *state, enum stack_ending *ending)
{
    *ending = ENDS_WHOLE;
    if (LIKELY(step_plainly(rule, architecture, state)))
        return state->address != 0;
    *ending = rule->kind == RULE_OUTERMOST ? ENDS_WHOLE : ENDS_WITHOUT_RULE;
    uint64_t frame_address = 0, stack_pointer = state->registers[architecture->stack_pointer];
    if (UNLIKELY(rule->kind >= RULE_OUTERMOST) ||
        !find_frame_address(rule, state, &frame_address, ending))
        return false;
    /* Stacks grow down, but a signal's handler may have a stack of its own. */
    if (frame_address < stack_pointer && !rule->is_signal_frame)
        return false;
    const uint64_t largest_stack = UINT64_C(8) << 20;
    if (rule->kind == RULE_GUESSED &&
        (frame_address % 8 || frame_address - stack_pointer > largest_stack))
        return false;

    uint64_t values[MOST_REGISTERS], found = 0, lost = 0,
                                     return_bit = UINT64_C(1) << rule->return_register;
    for (size_t i = 0; i < rule->recovery_count; i++) {
        const struct recovery *recovery = &rule->recoveries[i];
        enum outcome outcome = recover(recovery, state, frame_address, &values[i]);
        found |= (uint64_t)(outcome == FOUND) << recovery->target;
        lost |= (uint64_t)(outcome > UNCHANGED) << recovery->target;
        if (UNLIKELY(outcome == NOT_COPIED) && recovery->target == rule->return_register)
            *ending = ENDS_WITH_COPY;
    }
    bool is_in_link_register =
        architecture->has_link_register && (state->known & ~lost & return_bit);
    if (!(found & return_bit) && !is_in_link_register)
        return false;
    state->registers[architecture->stack_pointer] = frame_address;
    for (size_t i = 0; i < rule->recovery_count; i++)
        if (found >> rule->recoveries[i].target & 1)
            state->registers[rule->recoveries[i].target] = values[i];
    state->known = (state->known | found) & ~lost;
    state->address = state->registers[rule->return_register];
    /* A call overwrites the link register, so the caller's own is only where its rule says. */
    if (architecture->has_link_register && !rule->is_signal_frame)
        state->known &= ~return_bit;
    if (!state->address && rule->kind == RULE_KNOWN)
        *ending = ENDS_WHOLE;
    return state->address != 0;
}
