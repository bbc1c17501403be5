#include "ingest/stack_walker.h"

/* A copy holds at most 64 KiB, and only frames that take no room could make more than this. */
#define MOST_FRAMES 8192

struct walk {
    struct stack_walker *walker;
    struct address_cache *cache;
    const struct sighting *sighting;
};

/* Stands in the list for an address that holds no code. */
static const struct rule no_code;

static pconv_error *learn_rule(const struct walk *walk, uint64_t address, bool exact,
                               uint32_t frame)
{
    struct unwinder *unwinder = walk->cache->builder->capture->unwinder;
    struct stack_walker *walker = walk->walker;
    while (walker->rules.count <= frame)
        TRY(vec_push(&walker->rules, NULL));
    struct validity ignored = ALWAYS;
    struct raw_frame raw = sighting_place(walk->cache, walk->sighting, address, exact, &ignored);
    const struct rule **rule = &walker->rules.items[frame];
    if (raw.jit != NO_ID)
        return unwinder_rule_in_jit(unwinder, (struct jit_hit){raw.jit, raw.region},
                                    raw_frame_target(&raw), rule);
    if (raw.region != NO_ID)
        return unwinder_rule_in_region(unwinder, raw.region, raw_frame_target(&raw), rule);
    *rule = &no_code;
    return NULL;
}

static inline pconv_error *find_frame(const struct walk *walk, uint64_t address, bool exact,
                                      uint32_t *frame, const struct rule **rule)
{
    const struct stack_walker *walker = walk->walker;
    TRY(address_cache_find_one(walk->cache, walk->sighting, address, exact, frame));
    if (UNLIKELY(*frame >= walker->rules.count || !walker->rules.items[*frame]))
        TRY(learn_rule(walk, address, exact, *frame));
    *rule = walker->rules.items[*frame];
    return NULL;
}

/*
 * With pointer authentication, a return address has a signature in its upper bits. The recording
 * does not say how many bits that is, so try each possible address width.
 */
static pconv_error *find_signed_caller(const struct walk *walk, struct machine_state *state,
                                       bool exact, uint32_t *frame, const struct rule **rule)
{
    static const unsigned address_bits[] = {48, 47, 42, 39, 52};
    uint64_t signed_address = state->address;
    *rule = &no_code;
    for (size_t i = 0; i < COUNT_OF(address_bits) && *rule == &no_code; i++) {
        state->address = signed_address & ((UINT64_C(1) << address_bits[i]) - 1);
        TRY(find_frame(walk, state->address, exact, frame, rule));
    }
    return NULL;
}

/*
 * Follows the chain of frame pointers while the copy is unwound. The chain holds some of the same
 * return addresses. After each of them, the kernel went on from the frame pointer that the
 * unwinding has restored there. So as long as that register keeps its value, the rest of the chain
 * is the rest of the stack.
 */
struct meeting {
    struct frame_chain chain;
    size_t next;            /* the first address of the chain that has not been met */
    uint64_t frame_pointer; /* from which the kernel found it */
};

static inline size_t meet(struct meeting *meeting, const struct architecture *architecture,
                          const struct machine_state *state, bool is_leaf)
{
    uint64_t frame_pointer;
    if (!meeting->chain.count || !machine_get(state, architecture->frame_pointer, &frame_pointer))
        return 0;
    if (is_leaf || (meeting->next < meeting->chain.count &&
                    meeting->chain.addresses[meeting->next] == state->address)) {
        meeting->next++;
        meeting->frame_pointer = frame_pointer;
    }
    return frame_pointer == meeting->frame_pointer ? meeting->next : 0;
}

static bool is_generated(const struct walk *walk, uint64_t address)
{
    struct validity ignored = ALWAYS;
    struct raw_frame raw = sighting_place(walk->cache, walk->sighting, address, false, &ignored);
    const struct history *history = &walk->cache->builder->capture->code.history;
    return raw.jit != NO_ID ||
           (raw.region != NO_ID &&
            history_file(history, history->regions.items[raw.region].file)->kind == CODE_ANONYMOUS);
}

pconv_error *stack_walker_unwind(struct stack_walker *walker, struct address_cache *cache,
                                 const struct sighting *sighting, struct machine_state *state,
                                 struct frame_chain chain, frame_list *frames, step_list *steps,
                                 struct walk_end *end)
{
    const struct architecture *architecture = cache->builder->architecture;
    struct walk walk = {walker, cache, sighting};
    const struct rule *rule;
    uint32_t frame;
    TRY(find_frame(&walk, state->address, true, &frame, &rule));
    if (rule == &no_code)
        rule = architecture->by_frame_pointer;
    struct meeting meeting = {chain};
    uint64_t last = state->address;
    for (size_t depth = 0; depth < MOST_FRAMES; depth++) {
        if (UNLIKELY(steps))
            TRY(vec_push(steps,
                         (struct native_step){frames->count, state->address,
                                              state->registers[architecture->stack_pointer]}));
        TRY(vec_push(frames, frame));
        last = state->address;
        end->chain_resumes = meet(&meeting, architecture, state, !depth);
        bool was_interrupted = rule->is_signal_frame;
        if (!rule_step(rule, architecture, state, &end->ending))
            break;
        end->ending = ENDS_WITHOUT_RULE;
        if (architecture->signs_return_addresses)
            TRY(find_signed_caller(&walk, state, was_interrupted, &frame, &rule));
        else
            TRY(find_frame(&walk, state->address, was_interrupted, &frame, &rule));
        if (rule == &no_code)
            break;
        /* Nothing called a signal's trampoline: the handler returns to its first instruction. */
        if (UNLIKELY(rule->is_signal_frame))
            TRY(address_cache_find(cache, sighting, &state->address, 1, true, &frame));
    }
    end->is_in_generated_code = end->ending != ENDS_WHOLE && is_generated(&walk, last);
    return NULL;
}

pconv_error *stack_walker_follow_link(struct stack_walker *walker, struct address_cache *cache,
                                      const struct sighting *sighting, struct machine_state *state,
                                      uint64_t known_caller, frame_list *frames)
{
    struct walk walk = {walker, cache, sighting};
    const struct rule *rule;
    uint32_t frame;
    TRY(find_frame(&walk, state->address, true, &frame, &rule));
    TRY(vec_push(frames, frame));
    bool is_in_register = cache->builder->architecture->has_link_register && rule != &no_code &&
                          rule->kind == RULE_KNOWN;
    for (size_t i = 0; i < rule->recovery_count; i++)
        is_in_register &= rule->recoveries[i].target != rule->return_register;
    if (!is_in_register || !machine_get(state, rule->return_register, &state->address))
        return NULL;
    TRY(find_signed_caller(&walk, state, false, &frame, &rule));
    return rule == &no_code || state->address == known_caller ? NULL : vec_push(frames, frame);
}
