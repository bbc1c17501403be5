/* Filling a chunk, on the thread that reads it. */
#include "ingest/chunk.h"

static pconv_error *look_up_task(struct chunk *chunk, const struct occasion *occasion,
                                 struct recent_task *task)
{
    const struct code_map *map = &chunk->builder->capture->code;
    const struct id_timeline *spaces = &map->history.space_of_pid,
                             *comms = &map->history.comm_of_tid;
    *task =
        (struct recent_task){{occasion->pid, occasion->tid}, .validity = ALWAYS, .is_known = true};
    task->space = id_timeline_find(spaces, occasion->pid, occasion->when, &task->validity);
    uint32_t comm = id_timeline_find(comms, occasion->tid, occasion->when, &task->validity);
    if (task->space == NO_ID && !map->origin.has_times)
        task->space = id_timeline_earliest(spaces, occasion->pid);
    if (task->space == NO_ID)
        task->space = id_timeline_earliest(spaces, ANY_PID);
    if (comm == NO_ID && !map->origin.has_times)
        comm = id_timeline_earliest(comms, occasion->tid);
    if (comm == NO_ID)
        comm = occasion->tid == 0 ? chunk->builder->idle_comm : 0;
    struct local_thread thread = {{occasion->pid, occasion->tid, comm}, NO_ID};
    return table_intern(&chunk->threads, &thread, &task->thread);
}

static pconv_error *find_task(struct chunk *chunk, const struct occasion *occasion)
{
    struct recent_task *task = &chunk->recent[(uint32_t)occasion->tid % RECENT_TASKS];
    if (UNLIKELY(!task->is_known || task->ids.tid != occasion->tid ||
                 task->ids.pid != occasion->pid || !holds_at(task->validity, occasion->when)))
        TRY(look_up_task(chunk, occasion, task));
    chunk->thread = task->thread;
    chunk->space = task->space;
    return NULL;
}

pconv_error *chunk_begin_stack(struct chunk *chunk, const struct occasion *occasion)
{
    chunk->time = occasion->time;
    chunk->when = occasion->when;
    chunk->cpu = occasion->cpu;
    chunk->stack_start = chunk->frames.count;
    chunk->has_new_texts = chunk->is_below_kernel = chunk->keeps_steps = false;
    chunk->ending = ENDS_WHOLE;
    if (chunk->builder->has_ended_history) {
        TRY(find_task(chunk, occasion));
        if (LIKELY(!occasion->comm))
            return NULL;
    }
    struct local_thread thread = {{occasion->pid, occasion->tid}, NO_ID};
    TRY(pool_intern_bytes(&chunk->comms, occasion->comm, occasion->comm_length,
                          &thread.thread.comm));
    thread.thread.comm |= UNDESCRIBED;
    return table_intern(&chunk->threads, &thread, &chunk->thread);
}

pconv_error *chunk_add_frame(struct chunk *chunk, uint32_t frame)
{
    return vec_push(&chunk->frames, frame);
}

static inline pconv_error *find_meaning(struct chunk *chunk, enum text_kind kind, uint32_t id,
                                        uint32_t *meaning)
{
    struct term *term = lexicon_term(&chunk->memory->lexicons[kind], id);
    if (UNLIKELY(term->meaning == NO_ID)) {
        struct pooled_string string = {arena_copy(&chunk->spellings, term->text, term->length),
                                       term->length};
        TRY_ALLOC(string.text);
        TRY(vec_push(&chunk->new_texts, (struct new_text){string, kind, id, NO_ID}));
        term->meaning = (uint32_t)(chunk->new_texts.count - 1) | UNDESCRIBED;
    }
    *meaning = term->meaning;
    return NULL;
}

/* Most frames keep their caller, and checking that is quicker than hashing. */
static inline pconv_error *add_caller(struct chunk *chunk, const char *text, size_t length)
{
    struct lexicon *callers = &chunk->memory->lexicons[TEXT_OF_CALLER];
    uint32_t callee = chunk->last_caller;
    struct term *term = callee ? lexicon_term(callers, callee) : NULL;
    if (term && term->caller && !term->has_changed_caller &&
        term_is(lexicon_term(callers, term->caller), text, length)) {
        chunk->last_caller = term->caller;
        return NULL;
    }
    TRY(lexicon_intern(callers, text, length, &chunk->last_caller));
    if (callee) {
        term = lexicon_term(callers, callee);
        term->has_changed_caller = term->caller != chunk->last_caller;
        term->caller = chunk->last_caller;
    }
    return NULL;
}

pconv_error *chunk_add_text_frame(struct chunk *chunk, const char *text, size_t length)
{
    uint32_t frame, leaf;
    if (chunk->frames.count == chunk->stack_start) {
        TRY(lexicon_intern(&chunk->memory->lexicons[TEXT_OF_LEAF], text, length, &leaf));
        TRY(find_meaning(chunk, TEXT_OF_LEAF, leaf, &frame));
        chunk->last_caller = 0;
    } else {
        TRY(add_caller(chunk, text, length));
        TRY(find_meaning(chunk, TEXT_OF_CALLER, chunk->last_caller, &frame));
    }
    chunk->has_new_texts |= frame >= UNDESCRIBED;
    return vec_push(&chunk->frames, frame);
}

pconv_error *chunk_repeat_callers(struct chunk *chunk, size_t count)
{
    TRY(vec_reserve(&chunk->frames, count));
    const uint32_t *callers = chunk->frames.items + chunk->stack_start - count;
    if (count && vec_last(&chunk->stack_starts)->has_new_texts)
        for (size_t i = 0; i < count; i++)
            chunk->has_new_texts |= callers[i] >= UNDESCRIBED;
    return vec_append(&chunk->frames, callers, count);
}

pconv_error *chunk_find_event(struct chunk *chunk, const char *text, size_t length, uint32_t *event)
{
    TRY(lexicon_intern(&chunk->memory->lexicons[TEXT_OF_EVENT], text, length, event));
    return find_meaning(chunk, TEXT_OF_EVENT, *event, event);
}

pconv_error *chunk_set_labels(struct chunk *chunk, const struct text *packed)
{
    struct local_thread thread = {chunk->threads.items[chunk->thread].thread, NO_ID};
    TRY(text_error(packed));
    TRY(pool_intern_bytes(&chunk->packed_labels, packed->data, packed->size,
                          &thread.thread.labels));
    return table_intern(&chunk->threads, &thread, &chunk->thread);
}

void chunk_set_time(struct chunk *chunk, uint64_t time)
{
    chunk->time = time;
}

pconv_error *chunk_add_sample(struct chunk *chunk, uint32_t event, struct decimal weight)
{
    TRY(vec_reserve(&chunk->frames, 1)); /* so that even an empty stack has an address */
    size_t depth = chunk->frames.count - chunk->stack_start;
    struct new_sample sample = {
        .depth = (uint32_t)depth,
        .stack_hash = hash_stack(chunk->frames.items + chunk->stack_start, depth),
        .thread = chunk->thread,
        .event = event,
        .cpu = chunk->cpu,
        .time = chunk->time,
        .count = 1,
        .weight = weight.digits,
        .scale = weight.scale,
    };
    chunk->endings[chunk->ending]++;
    TRY(vec_push(&chunk->stack_starts,
                 (struct stack_start){chunk->stack_start, chunk->has_new_texts}));
    return vec_push(&chunk->samples, sample);
}
