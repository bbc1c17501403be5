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

static pconv_error *add_run(struct chunk *chunk, const struct sighting *sighting,
                            const void *addresses, size_t count, bool exact)
{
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

pconv_error *chunk_truncate_stack(struct chunk *chunk, enum stack_ending ending)
{
    chunk->ending = ending;
    return vec_push(&chunk->frames, chunk->builder->capture->truncation_mark);
}

pconv_error *chunk_add_unwound(struct chunk *chunk, const struct user_state *user,
                               const uint64_t *leaf)
{
    const struct architecture *architecture = chunk->builder->architecture;
    struct machine_state state = {.stack = user->stack};
    if (!architecture ||
        !machine_state_from_perf(&state, architecture, user->register_mask, user->registers)) {
        TRY(chunk_add_addresses(chunk, SIDE_USER, leaf, leaf != NULL, 1));
        return chunk_truncate_stack(chunk, ENDS_UNSUPPORTED);
    }
    struct thread_memory *memory = chunk->memory;
    size_t first = chunk->frames.count;
    bool has_skid = leaf && *leaf != state.address;
    struct sighting sighting = sight(chunk, SIDE_USER, state.address);
    enum stack_ending ending;
    TRY(stack_walker_unwind(&memory->walker, &memory->addresses, &sighting, &state, &chunk->frames,
                            &ending));
    if (has_skid)
        TRY(address_cache_find(&memory->addresses, &sighting, leaf, 1, true,
                               &chunk->frames.items[first]));
    return ending == ENDS_WHOLE ? NULL : chunk_truncate_stack(chunk, ending);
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
    TRY(stack_walker_follow_link(&chunk->memory->walker, &chunk->memory->addresses, &sighting,
                                 &state, count > 1 ? addresses[1] : 0, &chunk->frames));
    return add_run(chunk, &sighting, addresses + 1, count - 1, false);
}
