/*
 * The repair has three steps, and all threads share each. The chains are judged, the callers that
 * they skipped are worked out, and then the stacks are rewritten.
 */
#include "symbolize/chains/repair.h"

#include "symbolize/chains/insertions.h"
#include "symbolize/chains/judge.h"
#include "symbolize/symbolizer.h"

#define STACKS_PER_TASK 1024

/* A stack that may have to change. */
struct flaw {
    uint32_t stack, sound_depth;
    uint32_t skips; /* how many of the plan's are its own */
};

struct skip {
    uint32_t depth, insertion;
};

/* What was found in the stacks of one task. */
struct plan {
    VEC(struct flaw) flaws;
    VEC(struct skip) skips;
    const struct inserter *inserter; /* which numbers the insertions */
};

struct chain_repair {
    struct capture *capture;
    struct recorded_code code;
    struct exports exports;
    struct chain_judge judge;
    struct inserter *inserters; /* by thread */
    struct arena *mended;       /* by thread, for the stacks that outgrow their place */
    struct plan *plans;         /* by task */
    size_t tasks;
    bool is_needless;
};

void chain_repair_destroy(struct chain_repair *repair)
{
    if (!repair)
        return;
    unsigned threads = repair->capture->symbolizer->threads;
    for (size_t task = 0; repair->plans && task < repair->tasks; task++) {
        free(repair->plans[task].flaws.items);
        free(repair->plans[task].skips.items);
    }
    free(repair->plans);
    for (unsigned thread = 0; repair->mended && thread < threads; thread++)
        arena_take_over(&repair->capture->profile->stack_frames, &repair->mended[thread]);
    free(repair->mended);
    inserters_destroy(repair->inserters, threads);
    chain_judge_deinit(&repair->judge);
    exports_deinit(&repair->exports);
    recorded_code_deinit(&repair->code);
    free(repair);
}

/*
 * perf inject and other tools store stacks that they have unwound as if the kernel had walked them.
 * There a frameless function is followed by its own caller, which the kernel's walk cannot find.
 */
static pconv_error *were_unwound(struct chain_repair *repair, bool *were)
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
                repair->judge.links[callee->frame].kind != LINK_FRAMELESS)
                continue;
            struct skipped_caller skipped;
            TRY(skipped_caller_find(&repair->inserters->search, callee, caller, &skipped));
            steps++;
            whole += !skipped.is_known && !skipped.leaves_gap;
        }
    }
    *were = whole >= fewest_proofs && whole > steps / 4;
    return NULL;
}

static bool keeps_its_end(const struct chain_outcome *outcome)
{
    return !outcome->was_cut && outcome->ending == ENDS_WHOLE;
}

static pconv_error *add_skips(struct plan *plan, struct inserter *inserter, struct stack stack,
                              const struct judgement *judgement)
{
    VEC_EACH (depth, &judgement->skips) {
        struct insertion insertion = {stack.frames[*depth - 1], stack.frames[*depth]};
        struct skip skip = {*depth};
        TRY(table_intern(&inserter->insertions, &insertion, &skip.insertion));
        TRY(vec_push(&plan->skips, skip));
    }
    return NULL;
}

static pconv_error *make_plan(void *context, unsigned lane, size_t task)
{
    const struct chain_repair *repair = context;
    const struct capture *capture = repair->capture;
    struct inserter *inserter = &repair->inserters[thread_of_lane(lane)];
    struct plan *plan = &repair->plans[task];
    plan->inserter = inserter;
    /* A plan always has a list of skips to point into, though it may be empty. */
    TRY(vec_reserve(&plan->skips, 1));
    SCOPED(judgement_deinit) struct judgement judgement = {0};
    size_t first = capture->stacks.first + task * STACKS_PER_TASK;
    for (size_t id = first; id < MIN(first + STACKS_PER_TASK, capture->stacks.end); id++) {
        struct chain_outcome *outcome = &capture->chains.outcomes[id - capture->stacks.first];
        struct stack stack = capture->profile->stacks.items[id];
        if (outcome->is_of_other_event || !stack.depth)
            continue;
        TRY(chain_judge_stack(&repair->judge, &inserter->view, stack, &judgement, outcome));
        if (!judgement.skips.count && keeps_its_end(outcome))
            continue;
        TRY(add_skips(plan, inserter, stack, &judgement));
        TRY(vec_push(&plan->flaws, (struct flaw){(uint32_t)id, judgement.sound_depth,
                                                 (uint32_t)judgement.skips.count}));
    }
    return NULL;
}

/* A stack, and what is to be put into it. */
struct mending {
    struct stack *stack;
    uint32_t sound_depth;
    const struct skip *skips, *skips_end;
    const struct insertion *insertions;
};

/*
 * Writes the frames up to the last insertion, and returns the end. They may be written to just
 * before the stack's own, because the writing then never overtakes the reading.
 */
static uint32_t *write_with_insertions(const struct mending *mending, uint32_t *to)
{
    uint32_t depth = 0;
    for (const struct skip *skip = mending->skips; skip < mending->skips_end; skip++) {
        const struct insertion *insertion = &mending->insertions[skip->insertion];
        while (depth < skip->depth)
            *to++ = mending->stack->frames[depth++];
        for (uint32_t i = 0; i < insertion->count; i++)
            *to++ = insertion->frames[i];
    }
    return to;
}

static pconv_error *mend_stack(const struct capture *capture, const struct mending *mending,
                               struct chain_outcome outcome, struct arena *arena)
{
    struct stack old = *mending->stack;
    uint32_t added = 0;
    for (const struct skip *skip = mending->skips; skip < mending->skips_end; skip++)
        added += mending->insertions[skip->insertion].count;
    if (added <= STACK_HEADROOM && keeps_its_end(&outcome)) {
        write_with_insertions(mending, (uint32_t *)old.frames - added);
        *mending->stack = (struct stack){old.frames - added, old.depth + added};
        return NULL;
    }
    uint32_t *frames = arena_allocate(arena, ((size_t)old.depth + added + 1) * sizeof *frames);
    TRY_ALLOC(frames);
    uint32_t *end = write_with_insertions(mending, frames);
    uint32_t copied = (uint32_t)(end - frames) - added;
    end = mempcpy(end, old.frames + copied, (mending->sound_depth - copied) * sizeof *frames);
    /* An interpreter's frames were not found through the chain, so they outlast its cut. */
    for (uint32_t depth = mending->sound_depth; depth < old.depth - outcome.was_marked; depth++)
        if (!capture_raw_frame(capture, old.frames[depth]))
            *end++ = old.frames[depth];
    if ((outcome.was_marked && !outcome.was_cut) || outcome.ending != ENDS_WHOLE)
        *end++ = capture->truncation_mark;
    *mending->stack = (struct stack){frames, (uint32_t)(end - frames)};
    return NULL;
}

static pconv_error *follow_plan(void *context, unsigned lane, size_t task)
{
    const struct chain_repair *repair = context;
    const struct capture *capture = repair->capture;
    const struct plan *plan = &repair->plans[task];
    struct stack *stacks = capture->profile->stacks.items;
    const struct skip *skips = plan->skips.items;
    VEC_EACH (flaw, &plan->flaws) {
        if (vec_last(&plan->flaws) - flaw >= LOOK_AHEAD)
            __builtin_prefetch(stacks[flaw[LOOK_AHEAD].stack].frames);
        struct mending mending = {&stacks[flaw->stack], flaw->sound_depth, skips,
                                  skips + flaw->skips, plan->inserter->insertions.items};
        TRY(mend_stack(capture, &mending,
                       capture->chains.outcomes[flaw->stack - capture->stacks.first],
                       &repair->mended[thread_of_lane(lane)]));
        skips = mending.skips_end;
    }
    return NULL;
}

pconv_error *chain_repair_create(struct capture *capture, struct chain_repair **created)
{
    struct chain_repair *repair = *created = malloc(sizeof *repair);
    TRY_ALLOC(repair);
    *repair = (struct chain_repair){
        .capture = capture,
        .exports = {&repair->code, PTHREAD_MUTEX_INITIALIZER},
        .tasks = tasks_for(capture->stacks.end - capture->stacks.first, STACKS_PER_TASK)};
    TRY(recorded_code_init(&repair->code, capture));
    TRY(chain_judge_init(&repair->judge, &repair->code));
    TRY(inserters_create(&repair->exports, &repair->inserters));
    return capture->chains.are_joined ? NULL : were_unwound(repair, &repair->is_needless);
}

pconv_error *chain_repair_run(struct chain_repair *repair)
{
    unsigned threads = repair->capture->symbolizer->threads;
    if (repair->is_needless)
        return NULL;
    TRY_ALLOC(repair->plans = calloc(repair->tasks + 1, sizeof *repair->plans));
    TRY_ALLOC(repair->mended = calloc(threads, sizeof *repair->mended));
    TRY(parallel_run(&(struct parallel_job){repair->tasks, threads, repair, make_plan}));
    TRY(inserters_work_out(repair->inserters, repair->judge.links));
    return parallel_run(&(struct parallel_job){repair->tasks, threads, repair, follow_plan});
}
