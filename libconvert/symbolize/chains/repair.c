#include "symbolize/chains/repair.h"

#include "base/parallel.h"
#include "symbolize/chains/links.h"
#include "symbolize/chains/skipped_caller.h"
#include "symbolize/symbolizer.h"

#define STACKS_PER_TASK 1024

/* What goes between a frameless function and the next frame of its chain. */
struct insertion {
    uint32_t frameless, returned_to;

    uint32_t frames[2]; /* leaf first */
    uint32_t count;
};

struct inferred_frame {
    uint64_t address;
    uint32_t region;

    uint32_t frame;
};

enum verdict {
    NOT_ASKED,
    IS_SO,
    IS_NOT_SO,
};

/* Answers about a frame that take reading its code or its symbol. */
struct verdicts {
    uint8_t follows_call, may_start_thread; /* enum verdict */
};

/*
 * What a frame is like as a callee and as a caller, in a form that is quick to test. A step from a
 * callee to its caller needs a closer look only if the two share a bit.
 */
struct step_traits {
    uint8_t as_callee, as_caller;
};

enum step_doubt {
    DOUBT_ANY_CALLER = 1,
    DOUBT_UNMAPPED_CALLER = 2,
    DOUBT_COMPILED_CALLER = 4, /* one that is not generated code */
};

/* The steps that need a closer look, in the stacks of one task. */
struct doubts {
    VEC(uint32_t) depths;               /* of the callers */
    size_t starts[STACKS_PER_TASK + 1]; /* by stack */
};

struct repair {
    struct capture *capture;
    struct recorded_code code;
    struct caller_search search;
    struct chain_link *links;  /* by frame */
    struct step_traits *steps; /* by frame */
    struct verdicts *verdicts; /* by frame */
    TABLE(struct insertion, returned_to) insertions;
    TABLE(struct inferred_frame, region) inferred;
    frame_list mended;
    struct doubts *doubts; /* by lane */
};

static void repair_deinit(struct repair *repair)
{
    caller_search_deinit(&repair->search);
    recorded_code_deinit(&repair->code);
    free(repair->links);
    free(repair->steps);
    free(repair->verdicts);
    table_deinit(&repair->insertions);
    table_deinit(&repair->inferred);
    free(repair->mended.items);
    unsigned lanes = parallel_lanes(repair->capture->symbolizer->threads);
    for (unsigned lane = 0; repair->doubts && lane < lanes; lane++)
        free(repair->doubts[lane].depths.items);
    free(repair->doubts);
}

/* Go's runtime makes up return addresses, to preempt a goroutine and to start one. */
static pconv_error *may_be_return_address(struct repair *repair, uint32_t frame, bool *may_be)
{
    struct chain_link link = repair->links[frame];
    uint8_t *verdict = &repair->verdicts[frame].follows_call;
    if (*verdict == NOT_ASKED && link.kind != LINK_UNMAPPED) {
        struct call call = {0};
        bool cannot_tell = link.kind == LINK_GENERATED || link.kind == LINK_UNSEEN ||
                           link.kind == LINK_SIGNAL_RETURN || link.kind == LINK_NONE || link.is_go;
        if (!cannot_tell)
            TRY(recorded_code_call_before(&repair->code, capture_raw_frame(repair->capture, frame),
                                          &call));
        *verdict = cannot_tell || call.may_be_direct || call.may_be_indirect ? IS_SO : IS_NOT_SO;
    }
    *may_be = *verdict == IS_SO;
    return NULL;
}

/* Whether the chain goes on in a believable way after this depth. */
static pconv_error *recovers(struct repair *repair, struct stack stack, uint32_t depth,
                             bool *does_recover)
{
    do
        depth++;
    while (depth < stack.depth && repair->links[stack.frames[depth]].kind == LINK_UNMAPPED);
    *does_recover = false;
    if (depth == stack.depth || repair->links[stack.frames[depth]].kind == LINK_NONE)
        return NULL;
    return may_be_return_address(repair, stack.frames[depth], does_recover);
}

/*
 * Whether the word at this depth is not a return address. One outside all mappings may still be
 * real, if the record of its mapping was lost. So may one that follows no call, if code without
 * call-frame information pushed it.
 */
static pconv_error *is_garbage(struct repair *repair, struct stack stack, uint32_t depth,
                               bool *garbage)
{
    enum link_kind callee = repair->links[stack.frames[depth - 1]].kind;
    bool is_unmapped = repair->links[stack.frames[depth]].kind == LINK_UNMAPPED, is_sound;
    *garbage = false;
    if (callee == LINK_NONE || callee == LINK_UNSEEN || callee == LINK_UNMAPPED ||
        (callee == LINK_FRAMED && !is_unmapped))
        return NULL;
    TRY(may_be_return_address(repair, stack.frames[depth], &is_sound));
    if (!is_sound && (is_unmapped || callee == LINK_GENERATED || callee == LINK_WITHOUT_RULE))
        TRY(recovers(repair, stack, depth, &is_sound));
    *garbage = !is_sound;
    return NULL;
}

static pconv_error *add_inferred(struct repair *repair, struct raw_frame raw, uint32_t *frame)
{
    struct inferred_frame inferred = {raw.address, raw.region, NO_ID};
    uint32_t at;
    TRY(table_intern(&repair->inferred, &inferred, &at));
    if (repair->inferred.items[at].frame == NO_ID) {
        struct chains *chains = &repair->capture->chains;
        raw.frame = (uint32_t)(repair->capture->profile->frames.count + chains->inferred.count);
        TRY(vec_push(&chains->inferred, raw));
        repair->inferred.items[at].frame = raw.frame;
    }
    *frame = repair->inferred.items[at].frame;
    return NULL;
}

static pconv_error *work_out_insertion(struct repair *repair, struct insertion *insertion)
{
    struct capture *capture = repair->capture;
    struct raw_frame frameless = *capture_raw_frame(capture, insertion->frameless), caller;
    struct raw_frame returned_to = *capture_raw_frame(capture, insertion->returned_to);
    if (capture->chains.have_link_register && !frameless.is_return &&
        !repair->links[insertion->frameless].saves_return_address)
        return NULL;
    struct skipped_caller skipped;
    TRY(skipped_caller_find(&repair->search, &frameless, &returned_to, &skipped));
    bool is_placed = skipped.is_known &&
                     recorded_code_frame_at(&repair->code, skipped.start, &returned_to, &caller);
    if (skipped.leaves_gap || is_placed != skipped.is_known)
        insertion->frames[insertion->count++] = capture->chains.gap_mark;
    if (is_placed)
        TRY(add_inferred(repair, caller, &insertion->frames[insertion->count++]));
    return NULL;
}

static pconv_error *put_back_caller(struct repair *repair, uint32_t frameless, uint32_t returned_to)
{
    struct insertion insertion = {frameless, returned_to};
    uint32_t at = table_find(&repair->insertions, &insertion);
    if (at == NO_ID) {
        TRY(work_out_insertion(repair, &insertion));
        TRY(table_intern(&repair->insertions, &insertion, &at));
    }
    const struct insertion *known = &repair->insertions.items[at];
    return vec_append(&repair->mended, known->frames, known->count);
}

static bool is_start_up_name(const char *name)
{
    static const char *const names[] = {
        "__libc_start_call_main", "__libc_start_main", "__libc_start_main_impl",
        "libc_start_main_stage2", "start_thread",      "execute_native_thread_routine",
        "__start_context",        "_dl_start_user",    "_start",
    };
    size_t length = name_stem_length(name, NAME_LINKER);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == length && memcmp(names[i], name, length) == 0)
            return true;
    return false;
}

/*
 * Most C libraries keep no frames, so a whole stack ends in the function that calls main or a
 * thread's function. A stripped library does not name it, and there any indirect call may be it.
 */
static pconv_error *may_start_thread(struct repair *repair, uint32_t frame, bool *may_start)
{
    uint8_t *verdict = &repair->verdicts[frame].may_start_thread;
    struct code_place place;
    if (*verdict == NOT_ASKED &&
        recorded_code_place(&repair->code, capture_raw_frame(repair->capture, frame), &place)) {
        const struct symbol *symbol = recorded_code_symbol(&repair->code, place);
        struct call call = {0};
        if (!symbol)
            TRY(recorded_code_call_before(&repair->code, capture_raw_frame(repair->capture, frame),
                                          &call));
        *verdict =
            (symbol ? is_start_up_name(symbol->name) : call.may_be_indirect) ? IS_SO : IS_NOT_SO;
    }
    *may_start = *verdict == IS_SO;
    return NULL;
}

static bool runs_known_jit(const struct capture *capture, const struct raw_frame *raw)
{
    const struct history *history = &capture->code.history;
    uint32_t space = raw->jit == NO_ID
                         ? history->regions.items[raw->region].space
                         : id_timeline_latest(&history->space_of_pid,
                                              capture->code.jit.sources.items[raw->jit].pid);
    return space != NO_ID && capture->code.jit.traits[space].runtime;
}

/* A chain is whole unless the code at its end is known to have a caller. */
static pconv_error *judge_ending(struct repair *repair, uint32_t last,
                                 struct chain_outcome *outcome)
{
    struct chain_link link = repair->links[last];
    const struct raw_frame *raw = capture_raw_frame(repair->capture, last);
    if (link.kind == LINK_GENERATED) {
        if (outcome->was_cut || (!raw->is_return && runs_known_jit(repair->capture, raw)))
            outcome->ending = ENDS_IN_GENERATED_CODE;
        return NULL;
    }
    bool has_caller = !link.is_go && (link.kind == LINK_FRAMED || link.kind == LINK_FRAMELESS ||
                                      link.kind == LINK_SIGNAL_RETURN);
    bool is_start = link.kind == LINK_OUTERMOST;
    if (!is_start && (has_caller || outcome->was_cut)) {
        TRY(may_start_thread(repair, last, &is_start));
        outcome->ending = is_start ? ENDS_WHOLE : ENDS_WITHOUT_FRAME_POINTER;
    }
    return NULL;
}

/* Most steps of most chains go from a sound frame record to code, and need no closer look. */
static struct step_traits step_traits_of(enum link_kind kind)
{
    struct step_traits traits = {DOUBT_UNMAPPED_CALLER, DOUBT_ANY_CALLER};
    if (kind == LINK_GENERATED)
        traits.as_callee |= DOUBT_COMPILED_CALLER;
    else
        traits.as_caller |= DOUBT_COMPILED_CALLER;
    if (kind != LINK_GENERATED && kind != LINK_FRAMED && kind != LINK_NONE)
        traits.as_callee |= DOUBT_ANY_CALLER;
    if (kind == LINK_UNMAPPED)
        traits.as_caller |= DOUBT_UNMAPPED_CALLER;
    return traits;
}

static pconv_error *repair_stack(struct repair *repair, struct stack *stack, const uint32_t *doubt,
                                 const uint32_t *doubts_end, struct chain_outcome *outcome)
{
    const struct chain_link *links = repair->links;
    struct stack chain = *stack;
    uint32_t mark = repair->capture->truncation_mark, copied = 0;
    outcome->was_marked = chain.frames[chain.depth - 1] == mark;
    chain.depth -= outcome->was_marked;
    repair->mended.count = 0;
    for (; doubt < doubts_end && *doubt < chain.depth; doubt++) {
        uint32_t depth = *doubt;
        enum link_kind callee = links[chain.frames[depth - 1]].kind;
        bool garbage;
        TRY(is_garbage(repair, chain, depth, &garbage));
        if (garbage) {
            outcome->was_cut = true;
            chain.depth = depth;
        } else if ((callee == LINK_FRAMELESS || callee == LINK_SIGNAL_RETURN) &&
                   links[chain.frames[depth]].kind != LINK_NONE) {
            TRY(vec_append(&repair->mended, chain.frames + copied, depth - copied));
            TRY(put_back_caller(repair, chain.frames[depth - 1], chain.frames[depth]));
            copied = depth;
        }
    }
    bool keeps_mark = outcome->was_marked && !outcome->was_cut;
    if (chain.depth && !keeps_mark)
        TRY(judge_ending(repair, chain.frames[chain.depth - 1], outcome));
    if (repair->mended.count == copied && !outcome->was_cut && outcome->ending == ENDS_WHOLE)
        return NULL;
    uint32_t added = (uint32_t)repair->mended.count - copied;
    if (added <= STACK_HEADROOM && !outcome->was_cut && outcome->ending == ENDS_WHOLE) {
        *stack = (struct stack){stack->frames - added, stack->depth + added};
        memcpy((uint32_t *)stack->frames, repair->mended.items,
               repair->mended.count * sizeof *stack->frames);
        return NULL;
    }
    TRY(vec_append(&repair->mended, chain.frames + copied, chain.depth - copied));
    /* An interpreter's frames were not found through the chain, so they outlast its cut. */
    for (uint32_t depth = chain.depth; depth < stack->depth - outcome->was_marked; depth++)
        if (!capture_raw_frame(repair->capture, stack->frames[depth]))
            TRY(vec_push(&repair->mended, stack->frames[depth]));
    if (keeps_mark || outcome->ending != ENDS_WHOLE)
        TRY(vec_push(&repair->mended, mark));
    return stack_replace_frames(repair->capture->profile, stack, &repair->mended);
}

/*
 * perf inject and other tools store stacks that they have unwound as if the kernel had walked them.
 * There a frameless function is followed by its own caller, which the kernel's walk cannot find.
 */
static pconv_error *were_unwound(struct repair *repair, bool *were)
{
    const size_t most_stacks = 256, fewest_proofs = 8;
    const struct capture *capture = repair->capture;
    size_t stacks = capture->stacks.end, steps = 0, whole = 0;
    for (size_t id = capture->stacks.first; id < stacks;
         id += 1 + (stacks - capture->stacks.first) / most_stacks) {
        struct stack stack = capture->profile->stacks.items[id];
        for (uint32_t depth = 1; depth < stack.depth; depth++) {
            const struct raw_frame *callee = capture_raw_frame(capture, stack.frames[depth - 1]),
                                   *caller = capture_raw_frame(capture, stack.frames[depth]);
            if (!callee || !caller || !callee->is_return ||
                repair->links[callee->frame].kind != LINK_FRAMELESS)
                continue;
            struct skipped_caller skipped;
            TRY(skipped_caller_find(&repair->search, callee, caller, &skipped));
            steps++;
            whole += !skipped.is_known && !skipped.leaves_gap;
        }
    }
    *were = whole >= fewest_proofs && whole > steps / 4;
    return NULL;
}

static struct id_span stacks_of_task(const struct capture *capture, size_t task)
{
    size_t first = capture->stacks.first + task * STACKS_PER_TASK;
    return (struct id_span){first, MIN(first + STACKS_PER_TASK, capture->stacks.end)};
}

/* The first doubtful caller from this depth on. Beyond the stack if there is none. */
static uint32_t next_doubt(const struct step_traits *steps, struct stack stack, uint32_t depth)
{
    if (depth >= stack.depth)
        return depth;
    for (struct step_traits callee = steps[stack.frames[depth - 1]]; depth < stack.depth; depth++) {
        struct step_traits caller = steps[stack.frames[depth]];
        if (callee.as_callee & caller.as_caller)
            break;
        callee = caller;
    }
    return depth;
}

/* Any thread may do this, and leaves only a few steps of each chain to be looked at in order. */
static pconv_error *find_doubts(void *context, unsigned lane, size_t task)
{
    const struct repair *repair = context;
    const struct capture *capture = repair->capture;
    struct doubts *doubts = &repair->doubts[lane];
    struct id_span span = stacks_of_task(capture, task);
    doubts->depths.count = 0;
    for (size_t id = span.first; id < span.end; id++) {
        struct stack stack = capture->profile->stacks.items[id];
        uint32_t depth = MAX(capture->chains.outcomes[id - capture->stacks.first].unwound, 1);
        TRY(vec_reserve(&doubts->depths, stack.depth));
        for (; (depth = next_doubt(repair->steps, stack, depth)) < stack.depth; depth++)
            doubts->depths.items[doubts->depths.count++] = depth;
        doubts->starts[id - span.first + 1] = doubts->depths.count;
    }
    return NULL;
}

static pconv_error *repair_stacks(void *context, unsigned lane, size_t task)
{
    const size_t ahead = 8;
    struct repair *repair = context;
    const struct capture *capture = repair->capture;
    const struct doubts *doubts = &repair->doubts[lane];
    struct id_span span = stacks_of_task(capture, task);
    for (size_t id = span.first; id < span.end; id++) {
        struct chain_outcome *outcome = &capture->chains.outcomes[id - capture->stacks.first];
        struct stack *stack = &capture->profile->stacks.items[id];
        const size_t *starts = &doubts->starts[id - span.first];
        if (id + ahead < span.end)
            __builtin_prefetch(stack[ahead].frames);
        if (!outcome->is_of_other_event && stack->depth)
            TRY(repair_stack(repair, stack, doubts->depths.items + starts[0],
                             doubts->depths.items + starts[1], outcome));
    }
    return NULL;
}

pconv_error *chain_repair_all(struct capture *capture, pthread_mutex_t *stacks_lock)
{
    SCOPED(repair_deinit) struct repair repair = {.capture = capture};
    struct profile *profile = capture->profile;
    TRY(recorded_code_init(&repair.code, capture));
    repair.search.exports.code = repair.search.code = &repair.code;
    TRY_ALLOC(repair.links = calloc(profile->frames.count + 1, sizeof *repair.links));
    TRY_ALLOC(repair.verdicts = calloc(profile->frames.count + 1, sizeof *repair.verdicts));
    TRY(chain_links_describe(&repair.code, repair.links));
    TRY_ALLOC(repair.steps = calloc(profile->frames.count + 1, sizeof *repair.steps));
    for (size_t frame = capture->frames.first; frame < capture->frames.end; frame++)
        repair.steps[frame] = step_traits_of(repair.links[frame].kind);
    bool are_whole = false;
    TRY(capture->chains.are_joined ? NULL : were_unwound(&repair, &are_whole));
    if (are_whole)
        return NULL;
    unsigned threads = capture->symbolizer->threads;
    TRY_ALLOC(repair.doubts = calloc(parallel_lanes(threads), sizeof *repair.doubts));
    pthread_mutex_lock(stacks_lock);
    pconv_error *error = parallel_run(&(struct parallel_job){
        tasks_for(capture->stacks.end - capture->stacks.first, STACKS_PER_TASK), threads, &repair,
        find_doubts, repair_stacks});
    pthread_mutex_unlock(stacks_lock);
    return error;
}
