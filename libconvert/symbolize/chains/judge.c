#include "symbolize/chains/judge.h"

#include <stdatomic.h>

enum verdict {
    NOT_ASKED,
    IS_SO,
    IS_NOT_SO,
};

/* Answers about a frame that take reading its code or its symbol. Threads share them. */
struct verdicts {
    _Atomic uint8_t follows_call, may_start_thread; /* enum verdict */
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

/* Go's runtime makes up return addresses, to preempt a goroutine and to start one. */
static pconv_error *may_be_return_address(const struct chain_judge *judge, struct code_view *view,
                                          uint32_t frame, bool *may_be)
{
    struct chain_link link = judge->links[frame];
    _Atomic uint8_t *verdict = &judge->verdicts[frame].follows_call;
    if (*verdict == NOT_ASKED && link.kind != LINK_UNMAPPED) {
        struct call call = {0};
        bool cannot_tell = link.kind == LINK_GENERATED || link.kind == LINK_UNSEEN ||
                           link.kind == LINK_SIGNAL_RETURN || link.kind == LINK_NONE || link.is_go;
        if (!cannot_tell)
            TRY(code_view_call_before(view, capture_raw_frame(judge->capture, frame), &call));
        *verdict = cannot_tell || call.may_be_direct || call.may_be_indirect ? IS_SO : IS_NOT_SO;
    }
    *may_be = *verdict == IS_SO;
    return NULL;
}

/* Whether the chain goes on in a believable way after this depth. */
static pconv_error *recovers(const struct chain_judge *judge, struct code_view *view,
                             struct stack stack, uint32_t depth, bool *does_recover)
{
    do
        depth++;
    while (depth < stack.depth && judge->links[stack.frames[depth]].kind == LINK_UNMAPPED);
    *does_recover = false;
    if (depth == stack.depth || judge->links[stack.frames[depth]].kind == LINK_NONE)
        return NULL;
    return may_be_return_address(judge, view, stack.frames[depth], does_recover);
}

/*
 * Whether the word at this depth is not a return address. One outside all mappings may still be
 * real, if the record of its mapping was lost. So may one that follows no call, if code without
 * call-frame information pushed it.
 */
static pconv_error *is_garbage(const struct chain_judge *judge, struct code_view *view,
                               struct stack stack, uint32_t depth, bool *garbage)
{
    enum link_kind callee = judge->links[stack.frames[depth - 1]].kind;
    bool is_unmapped = judge->links[stack.frames[depth]].kind == LINK_UNMAPPED, is_sound;
    *garbage = false;
    if (callee == LINK_NONE || callee == LINK_UNSEEN || callee == LINK_UNMAPPED ||
        (callee == LINK_FRAMED && !is_unmapped))
        return NULL;
    TRY(may_be_return_address(judge, view, stack.frames[depth], &is_sound));
    if (!is_sound && (is_unmapped || callee == LINK_GENERATED || callee == LINK_WITHOUT_RULE))
        TRY(recovers(judge, view, stack, depth, &is_sound));
    *garbage = !is_sound;
    return NULL;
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
static pconv_error *may_start_thread(const struct chain_judge *judge, struct code_view *view,
                                     uint32_t frame, bool *may_start)
{
    _Atomic uint8_t *verdict = &judge->verdicts[frame].may_start_thread;
    struct code_place place;
    if (*verdict == NOT_ASKED &&
        recorded_code_place(view->code, capture_raw_frame(judge->capture, frame), &place)) {
        const struct symbol *symbol = recorded_code_symbol(view->code, place);
        struct call call = {0};
        if (!symbol)
            TRY(code_view_call_before(view, capture_raw_frame(judge->capture, frame), &call));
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
static pconv_error *judge_ending(const struct chain_judge *judge, struct code_view *view,
                                 uint32_t last, struct chain_outcome *outcome)
{
    struct chain_link link = judge->links[last];
    const struct raw_frame *raw = capture_raw_frame(judge->capture, last);
    if (link.kind == LINK_GENERATED) {
        if (outcome->was_cut || (!raw->is_return && runs_known_jit(judge->capture, raw)))
            outcome->ending = ENDS_IN_GENERATED_CODE;
        return NULL;
    }
    bool has_caller = !link.is_go && (link.kind == LINK_FRAMED || link.kind == LINK_FRAMELESS ||
                                      link.kind == LINK_SIGNAL_RETURN);
    bool is_start = link.kind == LINK_OUTERMOST;
    if (!is_start && (has_caller || outcome->was_cut)) {
        TRY(may_start_thread(judge, view, last, &is_start));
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

pconv_error *chain_judge_stack(const struct chain_judge *judge, struct code_view *view,
                               struct stack stack, struct judgement *judgement,
                               struct chain_outcome *outcome)
{
    outcome->was_marked = stack.frames[stack.depth - 1] == judge->capture->truncation_mark;
    stack.depth -= outcome->was_marked;
    judgement->skips.count = 0;
    for (uint32_t depth = MAX(outcome->unwound, 1);
         (depth = next_doubt(judge->steps, stack, depth)) < stack.depth; depth++) {
        enum link_kind callee = judge->links[stack.frames[depth - 1]].kind;
        bool garbage;
        TRY(is_garbage(judge, view, stack, depth, &garbage));
        if (garbage) {
            outcome->was_cut = true;
            stack.depth = depth;
        } else if ((callee == LINK_FRAMELESS || callee == LINK_SIGNAL_RETURN) &&
                   judge->links[stack.frames[depth]].kind != LINK_NONE) {
            TRY(vec_push(&judgement->skips, depth));
        }
    }
    judgement->sound_depth = stack.depth;
    if (!stack.depth || (outcome->was_marked && !outcome->was_cut))
        return NULL;
    return judge_ending(judge, view, stack.frames[stack.depth - 1], outcome);
}

pconv_error *chain_judge_init(struct chain_judge *judge, struct recorded_code *code)
{
    const struct capture *capture = judge->capture = code->capture;
    size_t frames = capture->profile->frames.count + 1;
    TRY_ALLOC(judge->links = calloc(frames, sizeof *judge->links));
    TRY_ALLOC(judge->steps = calloc(frames, sizeof *judge->steps));
    TRY_ALLOC(judge->verdicts = calloc(frames, sizeof *judge->verdicts));
    TRY(chain_links_describe(code, judge->links));
    for (size_t frame = capture->frames.first; frame < capture->frames.end; frame++)
        judge->steps[frame] = step_traits_of(judge->links[frame].kind);
    return NULL;
}

void chain_judge_deinit(struct chain_judge *judge)
{
    free(judge->links);
    free(judge->steps);
    free(judge->verdicts);
}
