/*
 * Weaves an interpreter's frames into the native stack of the same instant.
 *
 * Each call of the interpreter's loop runs some of those frames, and they go between that call's
 * native frame and whatever it has called. An anchor, which is an address on the native stack,
 * shows exactly which frame that is. Where there is none, or the stack was not copied that far, the
 * calls are paired in order with the native frames that lie in the loop's code.
 */
#include "ingest/chunk.h"

#define NATIVE_FRAMES_MISSING "[native frames missing]"
#define ORDER_UNKNOWN "[order of native frames unknown]"

struct weaving {
    struct chunk *chunk;
    const struct interpreted_stack *stack;
    const struct native_step *steps;
    size_t step_count, next_step, next_call;
    size_t copied; /* how many of the native frames are back in the stack */
};

static pconv_error *put_back_native(struct weaving *weaving, size_t end)
{
    struct chunk *chunk = weaving->chunk;
    TRY(vec_append(&chunk->frames, chunk->unwoven.items + weaving->copied, end - weaving->copied));
    weaving->copied = end;
    return NULL;
}

static pconv_error *put_back_before(struct weaving *weaving, size_t step)
{
    weaving->next_step = step + 1;
    return put_back_native(weaving, weaving->steps[step].frame - weaving->chunk->stack_start);
}

static pconv_error *add_call(struct weaving *weaving)
{
    const struct interpreted_stack *stack = weaving->stack;
    size_t call = weaving->next_call++;
    for (size_t i = call ? stack->calls[call - 1].end : 0; i < stack->calls[call].end; i++)
        TRY(chunk_add_text_frame(weaving->chunk, stack->frames[i].text, stack->frames[i].length));
    return NULL;
}

static pconv_error *add_anchored_calls(struct weaving *weaving)
{
    const struct native_step *steps = weaving->steps;
    while (weaving->next_call < weaving->stack->call_count &&
           weaving->next_step < weaving->step_count) {
        uint64_t anchor = weaving->stack->calls[weaving->next_call].anchor;
        size_t at = weaving->next_step;
        if (!steps[at].stack_pointer || anchor < steps[at].stack_pointer)
            break;
        while (at + 1 < weaving->step_count && steps[at + 1].stack_pointer &&
               steps[at + 1].stack_pointer <= anchor)
            at++;
        if (at + 1 == weaving->step_count || !steps[at + 1].stack_pointer) {
            weaving->next_step = at;
            break;
        }
        TRY(put_back_before(weaving, at));
        TRY(add_call(weaving));
    }
    return NULL;
}

/* The first step from this one on that lies in the loop, or else the count. */
static size_t next_loop(const struct weaving *weaving, size_t at)
{
    const struct interpreted_stack *stack = weaving->stack;
    while (at < weaving->step_count &&
           weaving->steps[at].address - stack->loop_starts[0] >= stack->loop_sizes[0] &&
           weaving->steps[at].address - stack->loop_starts[1] >= stack->loop_sizes[1])
        at++;
    return at;
}

static size_t count_loops(const struct weaving *weaving, size_t *last)
{
    size_t count = 0;
    for (size_t at = weaving->next_step; (at = next_loop(weaving, at)) < weaving->step_count;
         count++)
        *last = at++;
    return count;
}

static pconv_error *add_other_calls(struct weaving *weaving)
{
    struct chunk *chunk = weaving->chunk;
    const struct interpreted_stack *stack = weaving->stack;
    size_t outermost = 0, loops = count_loops(weaving, &outermost),
           calls = stack->call_count - weaving->next_call;
    bool is_whole = chunk->ending == ENDS_WHOLE, is_paired = !is_whole || loops >= calls;
    /* The innermost call may not have linked its frame yet. */
    if (is_whole && stack->is_whole && !weaving->next_call && loops == calls + 1)
        weaving->next_step = next_loop(weaving, weaving->next_step) + 1;
    for (size_t i = 0; is_paired && i < MIN(loops, calls); i++) {
        TRY(put_back_before(weaving, next_loop(weaving, weaving->next_step)));
        TRY(add_call(weaving));
    }
    /* A mark alone says nothing in a thread that shows no loop. */
    if (weaving->next_call == stack->call_count ||
        (!stack->is_whole && stack->calls[stack->call_count - 1].end == 1))
        return NULL;
    TRY(!is_paired && loops ? put_back_before(weaving, outermost)
                            : put_back_native(weaving, chunk->unwoven.count - !is_whole));
    const char *mark = is_paired ? NATIVE_FRAMES_MISSING : ORDER_UNKNOWN;
    TRY(chunk_add_text_frame(chunk, mark, strlen(mark)));
    while (weaving->next_call < stack->call_count)
        TRY(add_call(weaving));
    return NULL;
}

void chunk_expect_weaving(struct chunk *chunk)
{
    chunk->keeps_steps = true;
    chunk->steps.count = 0;
}

pconv_error *chunk_weave(struct chunk *chunk, const struct interpreted_stack *stack)
{
    if (!stack->call_count)
        return NULL;
    chunk->unwoven.count = 0;
    TRY(vec_append(&chunk->unwoven, chunk->frames.items + chunk->stack_start,
                   chunk->frames.count - chunk->stack_start));
    chunk->frames.count = chunk->stack_start;
    struct weaving weaving = {chunk, stack, chunk->steps.items, chunk->steps.count};
    TRY(add_anchored_calls(&weaving));
    TRY(add_other_calls(&weaving));
    return put_back_native(&weaving, chunk->unwoven.count);
}

pconv_error *builder_add_woven_frame(pconv_builder *builder, const struct line_spec *line,
                                     uint32_t *frame)
{
    if (!line->file)
        return builder_add_marker(builder, line->function, frame);
    builder->profile->has_woven_frames = true;
    return builder_add_named_frame(builder, &(struct place_spec){.kind = FRAME_INTERPRETER}, line,
                                   1, frame);
}
