#include "formats/perf/stacks.h"

/* A callchain, taken apart. Its parts run from the leaf to the root. */
struct parts {
    struct cursor foreign, kernel, user;
};

static enum side side_of_sample(uint16_t misc, uint64_t ip)
{
    switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
        return SIDE_KERNEL;
    case PERF_RECORD_MISC_USER:
        return SIDE_USER;
    case PERF_RECORD_MISC_CPUMODE_UNKNOWN:
        return ip >> 63 ? SIDE_KERNEL : SIDE_USER;
    default:
        return SIDE_FOREIGN;
    }
}

static struct cursor *part_on(struct parts *parts, enum side side)
{
    return side == SIDE_USER     ? &parts->user
           : side == SIDE_KERNEL ? &parts->kernel
                                 : &parts->foreign;
}

/* The size of the addresses that come before the chain's next marker. */
static size_t size_before_marker(const uint8_t *chain, size_t size, bool swap)
{
    size_t before = 0;
    /* A marker has its top bit set, and a user's address has not. So most pass four at a time. */
    const size_t stride = 4 * sizeof(uint64_t);
    for (const uint8_t *at = chain; !swap && size - before >= stride; at += stride) {
        uint64_t bits = load_u64(at, false) | load_u64(at + 8, false) | load_u64(at + 16, false) |
                        load_u64(at + 24, false);
        if (bits >> 63)
            break;
        before += stride;
    }
    while (before < size && load_u64(chain + before, swap) < PERF_CONTEXT_MAX)
        before += 8;
    return before;
}

static struct cursor deferred_addresses(const struct recording *recording, int32_t tid,
                                        uint64_t cookie)
{
    struct deferred_chain key = {cookie, tid};
    uint32_t at = table_find(&recording->deferred, &key);
    uint32_t pooled = at == NO_ID ? 0 : recording->deferred.items[at].addresses;
    struct cursor chain = cursor_over(pool_text(&recording->chains, pooled),
                                      pool_length(&recording->chains, pooled), recording->swap);
    if (chain.left && load_u64(chain.at, chain.swap) == PERF_CONTEXT_USER)
        cursor_u64(&chain);
    return cursor_split(&chain, size_before_marker(chain.at, chain.left, chain.swap));
}

static void split_callchain(const struct recording *recording, const struct perf_sample *sample,
                            enum side side, struct parts *parts)
{
    for (struct cursor chain = sample->callchain; chain.left;) {
        size_t size = size_before_marker(chain.at, chain.left, chain.swap);
        struct cursor *part = part_on(parts, side);
        if (!part->left)
            cursor_set(part, chain.at, size, chain.swap);
        /* Nothing follows the user's part. What looks like a marker was on the stack. */
        if (side == SIDE_USER && size)
            break;
        cursor_take(&chain, size);
        uint64_t marker = chain.left ? cursor_u64(&chain) : 0;
        if (marker == CONTEXT_USER_DEFERRED)
            parts->user = deferred_addresses(recording, sample->tid, cursor_u64(&chain));
        side = marker == PERF_CONTEXT_KERNEL ? SIDE_KERNEL
               : marker == PERF_CONTEXT_USER ? SIDE_USER
                                             : SIDE_FOREIGN;
    }
}

/* The first address is the one that was interrupted, and the others are return addresses. */
static pconv_error *add_part(struct stack_reader *reader, struct chunk *chunk, enum side side,
                             const struct cursor *part)
{
    size_t count = part->left / 8;
    if (LIKELY(!part->swap))
        return count ? chunk_add_addresses(chunk, side, part->at, count, 1) : NULL;
    reader->scratch.count = 0;
    for (size_t i = 0; i < count; i++)
        TRY(vec_push(&reader->scratch, load_u64(part->at + 8 * i, true)));
    return chunk_add_addresses(chunk, side, reader->scratch.items, count, 1);
}

/*
 * A precise event's instruction pointer is where it happened. Its callchain is taken a little
 * later, so it starts elsewhere, and perhaps in the kernel.
 */
static pconv_error *correct_skid(struct stack_reader *reader, struct parts *parts, enum side side,
                                 uint64_t ip)
{
    struct cursor *part = part_on(parts, side);
    if (side == SIDE_USER)
        parts->kernel.left = 0;
    if (cursor_u64(&(struct cursor){part->at, part->left, part->swap}) == ip)
        return NULL;
    reader->corrected.count = 0;
    while (part->left)
        TRY(vec_push(&reader->corrected, cursor_u64(part)));
    reader->corrected.items[0] = ip;
    *part = cursor_over(reader->corrected.items, 8 * reader->corrected.count, false);
    return NULL;
}

/* Each branch is a call that has not returned, and its source is the call instruction itself. */
static pconv_error *add_recorded_calls(struct stack_reader *reader, struct chunk *chunk,
                                       struct cursor user, struct cursor branches)
{
    reader->scratch.count = 0;
    if (user.left)
        TRY(vec_push(&reader->scratch, cursor_u64(&user)));
    while (branches.left) {
        TRY(vec_push(&reader->scratch, cursor_u64(&branches)));
        cursor_take(&branches, BRANCH_SIZE - 8);
    }
    size_t count = reader->scratch.count;
    return chunk_add_addresses(chunk, SIDE_USER, reader->scratch.items, count, count);
}

static struct user_state user_state_of(const struct attr *attr, const struct perf_sample *sample)
{
    return (struct user_state){sample->regs_abi == PERF_SAMPLE_REGS_ABI_64 ? attr->user_regs : 0,
                               sample->regs, sample->stack};
}

/* Takes the place of the user's part of the callchain, which the kernel then leaves out. */
static pconv_error *add_unwound(const struct attr *attr, const struct perf_sample *sample,
                                struct chunk *chunk, struct cursor user)
{
    struct user_state state = user_state_of(attr, sample);
    bool has_leaf = user.left;
    uint64_t leaf = cursor_u64(&user);
    return chunk_add_unwound(chunk, &state, has_leaf ? &leaf : NULL);
}

static pconv_error *load_chain(struct stack_reader *reader, struct cursor user)
{
    reader->scratch.count = 0;
    while (user.left)
        TRY(vec_push(&reader->scratch, cursor_u64(&user)));
    return NULL;
}

static pconv_error *add_joined(struct stack_reader *reader, const struct attr *attr,
                               const struct perf_sample *sample, struct chunk *chunk,
                               struct cursor user, bool is_full)
{
    struct user_state state = user_state_of(attr, sample);
    struct cursor sparse = annex_find(sample->annex, ANNEX_SPARSE_STACK);
    TRY(load_chain(reader, user));
    if (sparse.left)
        TRY(spread_stack_fill(&reader->spread, sparse, &state.stack));
    pconv_error *error = chunk_add_joined(
        chunk, &state, (struct frame_chain){reader->scratch.items, reader->scratch.count, is_full});
    spread_stack_clear(&reader->spread);
    return error;
}

static pconv_error *add_with_registers(struct stack_reader *reader, const struct attr *attr,
                                       const struct perf_sample *sample, struct chunk *chunk,
                                       struct cursor user)
{
    struct user_state state = user_state_of(attr, sample);
    TRY(load_chain(reader, user));
    return chunk_add_linked(chunk, &state, reader->scratch.items, reader->scratch.count);
}

pconv_error *stack_read(struct stack_reader *reader, const struct attr *attr, uint16_t misc,
                        const struct perf_sample *sample, struct chunk *chunk)
{
    enum side side = side_of_sample(misc, sample->ip);
    struct parts parts = {0};
    split_callchain(reader->recording, sample, side, &parts);
    bool has_copy = sample->regs.left && (attr->sample_type & PERF_SAMPLE_STACK_USER),
         has_chain = parts.user.left;
    bool is_full = (parts.user.left + parts.kernel.left) / 8 == attr->most_frames;
    if (!part_on(&parts, side)->left && (attr->sample_type & PERF_SAMPLE_IP))
        *part_on(&parts, side) = cursor_over(&sample->ip, sizeof sample->ip, false);
    if (UNLIKELY(attr->kind.precise_ip) && (attr->sample_type & PERF_SAMPLE_IP))
        TRY(correct_skid(reader, &parts, side, sample->ip));
    TRY(add_part(reader, chunk, SIDE_FOREIGN, &parts.foreign));
    TRY(add_part(reader, chunk, SIDE_KERNEL, &parts.kernel));
    if (sample->branches.left && (attr->branch_type & PERF_SAMPLE_BRANCH_CALL_STACK) &&
        (parts.user.left || !sample->callchain.left))
        return add_recorded_calls(reader, chunk, parts.user, sample->branches);
    if (has_copy)
        return has_chain ? add_joined(reader, attr, sample, chunk, parts.user, is_full)
                         : add_unwound(attr, sample, chunk, parts.user);
    TRY(UNLIKELY(sample->regs.left) ? add_with_registers(reader, attr, sample, chunk, parts.user)
                                    : add_part(reader, chunk, SIDE_USER, &parts.user));
    return UNLIKELY(is_full) ? chunk_truncate_stack(chunk, ENDS_AT_DEPTH_LIMIT) : NULL;
}
