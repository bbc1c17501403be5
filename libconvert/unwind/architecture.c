#include "unwind/architecture.h"

extern const struct architecture x86_64_architecture, aarch64_architecture;

static const struct architecture *const all[] = {&x86_64_architecture, &aarch64_architecture};

const struct architecture *architecture_of_elf(uint16_t elf_machine)
{
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (all[i]->elf_machine == elf_machine)
            return all[i];
    return NULL;
}

const struct architecture *architecture_find(const char *machine, uint64_t perf_mask)
{
    for (size_t i = 0; i < COUNT_OF(all); i++)
        if (*machine ? same_text(machine, all[i]->names[0]) || same_text(machine, all[i]->names[1])
                     : perf_mask == all[i]->perf_mask)
            return all[i];
    return NULL;
}

bool machine_state_from_perf(struct machine_state *state, const struct architecture *architecture,
                             uint64_t mask, struct cursor values)
{
    for (; mask; mask &= mask - 1) {
        size_t number = (size_t)__builtin_ctzll(mask);
        uint64_t value = cursor_u64(&values);
        if (number < architecture->perf_registers && architecture->of_perf[number] != NO_REGISTER) {
            state->registers[architecture->of_perf[number]] = value;
            state->known |= UINT64_C(1) << architecture->of_perf[number];
        }
    }
    return machine_get(state, architecture->stack_pointer, &state->stack_start) &&
           machine_get(state, architecture->program_counter, &state->address);
}
