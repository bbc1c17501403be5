/* Adding a raw recording's addresses to a chunk, on the thread that reads it. */
#include "ingest/chunk.h"

/* `first` is the first of the addresses that are to be added. */
static struct sighting sight(struct chunk *chunk, enum side side, uint64_t first)
{
    struct sighting sighting = {side, KERNEL_SPACE, chunk->when};
    if (side == SIDE_USER)
        sighting.space = chunk->space;
    if (side == SIDE_USER && chunk->is_below_kernel)
        sighting.space = history_calling_space(&chunk->builder->capture->code.history,
                                               sighting.space, first, sighting.when);
    chunk->is_below_kernel = side == SIDE_KERNEL;
    return sighting;
}

/* For the frames that are added next. */
static pconv_error *note_steps(struct chunk *chunk, const uint8_t *addresses, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(vec_push(&chunk->steps, (struct native_step){chunk->frames.count + i,
                                                         load_u64(addresses + 8 * i, false)}));
    return NULL;
}

static pconv_error *add_run(struct chunk *chunk, const struct sighting *sighting,
                            const void *addresses, size_t count, bool exact)
{
    if (UNLIKELY(chunk->keeps_steps) && sighting->side == SIDE_USER)
        TRY(note_steps(chunk, addresses, count));
    TRY(vec_reserve(&chunk->frames, count));
    chunk->frames.count += count;
    return address_cache_find(&chunk->memory->addresses, sighting, addresses, count, exact,
                              chunk->frames.items + chunk->frames.count - count);
}

pconv_error *chunk_add_addresses(struct chunk *chunk, enum side side, const void *addresses,
                                 size_t count, size_t exact)
{
    if (!count)
        return NULL;
    struct sighting sighting = sight(chunk, side, load_u64(addresses, false));
    exact = MIN(exact, count);
    TRY(add_run(chunk, &sighting, addresses, exact, true));
    return add_run(chunk, &sighting, (const uint8_t *)addresses + 8 * exact, count - exact, false);
}

void chunk_foresee_addresses(struct chunk *chunk, const void *addresses)
{
    bool is_in_kernel = load_u64(addresses, false) >> 63;
    struct sighting sighting = {is_in_kernel ? SIDE_KERNEL : SIDE_USER,
                                is_in_kernel ? KERNEL_SPACE : chunk->space};
    for (size_t i = 0; i < FORESEEN_ADDRESSES; i++)
        address_cache_prefetch(&chunk->memory->addresses, &sighting,
                               load_u64((const uint8_t *)addresses + 8 * i, false), i == 0);
}

pconv_error *chunk_truncate_stack(struct chunk *chunk, enum stack_ending ending)
{
    chunk->ending = ending;
    return vec_push(&chunk->frames, chunk->builder->capture->truncation_mark);
}

static bool load_state(const struct chunk *chunk, const struct user_state *user,
                       struct machine_state *state)
{
    const struct architecture *architecture = chunk->builder->architecture;
    *state = (struct machine_state){.stack = user->stack};
    return architecture &&
           machine_state_from_perf(state, architecture, user->register_mask, user->registers);
}

/* The leaf may be NULL. */
static pconv_error *unwind(struct chunk *chunk, const struct sighting *sighting,
                           struct machine_state *state, const uint64_t *leaf,
                           struct frame_chain chain, struct walk_end *end)
{
    struct thread_memory *memory = chunk->memory;
    size_t first = chunk->frames.count;
    bool has_skid = leaf && *leaf != state->address;
    TRY(stack_walker_unwind(&memory->walker, &memory->addresses, sighting, state, chain,
                            &chunk->frames, chunk->keeps_steps ? &chunk->steps : NULL, end));
    return has_skid ? address_cache_find(&memory->addresses, sighting, leaf, 1, true,
                                         &chunk->frames.items[first])
                    : NULL;
}

pconv_error *chunk_add_unwound(struct chunk *chunk, const struct user_state *user,
                               const uint64_t *leaf)
{
    struct machine_state state;
    if (!load_state(chunk, user, &state)) {
        TRY(chunk_add_addresses(chunk, SIDE_USER, leaf, leaf != NULL, 1));
        return chunk_truncate_stack(chunk, ENDS_UNSUPPORTED);
    }
    struct sighting sighting = sight(chunk, SIDE_USER, state.address);
    struct walk_end end = {0};
    TRY(unwind(chunk, &sighting, &state, leaf, (struct frame_chain){0}, &end));
    return end.ending == ENDS_WHOLE ? NULL : chunk_truncate_stack(chunk, end.ending);
}

pconv_error *chunk_add_joined(struct chunk *chunk, const struct user_state *user,
                              struct frame_chain chain)
{
    struct machine_state state;
    struct sighting sighting = sight(chunk, SIDE_USER, *chain.addresses);
    struct walk_end end = {ENDS_UNSUPPORTED, .chain_resumes = 1};
    bool can_unwind = load_state(chunk, user, &state);
    TRY(can_unwind ? unwind(chunk, &sighting, &state, chain.addresses, chain, &end)
                   : add_run(chunk, &sighting, chain.addresses, 1, true));
    if (end.ending == ENDS_WHOLE)
        return NULL;
    /* Some runtimes start a stack in generated code, so there a chain that ends may be whole. */
    bool has_rest = end.chain_resumes < chain.count || end.is_in_generated_code || !can_unwind;
    if (!end.chain_resumes || !has_rest)
        return chunk_truncate_stack(chunk,
                                    end.is_in_generated_code ? ENDS_IN_GENERATED_CODE : end.ending);
    TRY(vec_push(&chunk->frames, chunk->builder->capture->chains.join_mark));
    TRY(add_run(chunk, &sighting, chain.addresses + end.chain_resumes,
                chain.count - end.chain_resumes, false));
    return chain.is_full ? chunk_truncate_stack(chunk, ENDS_AT_DEPTH_LIMIT) : NULL;
}

pconv_error *chunk_add_linked(struct chunk *chunk, const struct user_state *user,
                              const uint64_t *addresses, size_t count)
{
    const struct architecture *architecture = chunk->builder->architecture;
    if (!architecture || !user->register_mask || !count)
        return chunk_add_addresses(chunk, SIDE_USER, addresses, count, 1);
    struct machine_state state = {0};
    machine_state_from_perf(&state, architecture, user->register_mask, user->registers);
    state.address = addresses[0];
    struct sighting sighting = sight(chunk, SIDE_USER, state.address);
    TRY(chunk->keeps_steps ? note_steps(chunk, (const uint8_t *)addresses, 1) : NULL);
    TRY(stack_walker_follow_link(&chunk->memory->walker, &chunk->memory->addresses, &sighting,
                                 &state, count > 1 ? addresses[1] : 0, &chunk->frames));
    return add_run(chunk, &sighting, addresses + 1, count - 1, false);
}
