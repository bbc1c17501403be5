#include "ingest/chunk.h"

#include "base/cursor.h"
#include "ingest/address_cache.h"
#include "ingest/stack_walker.h"
#include "process/maps.h"
#include "model/samples.h"

#define RECENT_TASKS 256

/* A task as it was at some time. */
struct recent_task {
    struct task_ids ids;
    uint32_t space;
    uint32_t thread; /* in the batch's threads */
    struct validity validity;
    bool known;
};

struct local_thread {
    struct thread thread;

    uint32_t in_profile; /* NO_ID until a batch with it has joined */
};

/* Texts that a worker has met, and what each is in the profile; NO_ID until a batch with it has
 * joined. */
struct dictionary {
    struct string_pool texts;
    VEC(uint32_t) meanings;
};

/* Added to the number of a text that stands where a frame's or an event's will. */
#define UNDESCRIBED (UINT32_C(1) << 31)

/* What the batches of one thread share. No commit touches it. */
struct memory {
    struct address_cache cache;
    struct walker walker;
} __attribute__((aligned(64)));

struct batch {
    pconv_builder *builder;
    struct memory *memory;
    TABLE(struct local_thread) threads;
    struct recent_task recent[RECENT_TASKS];
    frame_list frames;
    enum stack_ending ending;
    uint64_t endings[STACK_ENDINGS];
    VEC(struct new_sample) samples; /* with local threads, and without their frames' address */
    VEC(size_t) stack_starts;       /* of each sample, in `frames` */

    struct string_pool comms, packed_labels;
    struct dictionary leaves, callers, events;
    bool has_text, has_undescribed_frames;

    struct occasion occasion;
    const struct recent_task *task;
    uint32_t thread;
    size_t stack_start;
    bool below_kernel;
} __attribute__((aligned(64)));

static pconv_error *look_up_task(struct batch *batch, const struct occasion *occasion,
                                 struct recent_task *task)
{
    const struct history *history = &batch->builder->history;
    *task = (struct recent_task){{occasion->pid, occasion->tid}, .validity = ALWAYS, .known = true};
    task->space =
        id_timeline_find(&history->space_of_pid, occasion->pid, occasion->when, &task->validity);
    uint32_t comm =
        id_timeline_find(&history->comm_of_tid, occasion->tid, occasion->when, &task->validity);
    if (task->space == NO_ID && !batch->builder->origin.has_times)
        task->space = id_timeline_earliest(&history->space_of_pid, occasion->pid);
    if (task->space == NO_ID)
        task->space = id_timeline_earliest(&history->space_of_pid, ANY_PID);
    if (comm == NO_ID && !batch->builder->origin.has_times)
        comm = id_timeline_earliest(&history->comm_of_tid, occasion->tid);
    if (comm == NO_ID)
        comm = occasion->tid == 0 ? batch->builder->idle_comm : 0;
    struct local_thread thread = {{occasion->pid, occasion->tid, comm}, NO_ID};
    return table_intern(&batch->threads, &thread, sizeof thread.thread, &task->thread);
}

pconv_error *batch_begin_stack(struct batch *batch, const struct occasion *occasion)
{
    struct recent_task *task = &batch->recent[(uint32_t)occasion->tid % RECENT_TASKS];
    if (UNLIKELY(!task->known || task->ids.tid != occasion->tid || task->ids.pid != occasion->pid ||
                 occasion->when < task->validity.first || occasion->when > task->validity.last))
        TRY(look_up_task(batch, occasion, task));
    batch->occasion = *occasion;
    batch->task = task;
    batch->thread = task->thread;
    batch->stack_start = batch->frames.count;
    batch->below_kernel = false;
    batch->ending = ENDS_WHOLE;
    return NULL;
}

/* `first` is the first of the addresses that are to be added. */
static struct sighting sight(struct batch *batch, enum side side, uint64_t first)
{
    struct sighting sighting = {side, KERNEL_SPACE, batch->occasion.when};
    if (side == SIDE_USER)
        sighting.space = batch->task->space;
    if (side == SIDE_USER && batch->below_kernel)
        sighting.space =
            history_calling_space(&batch->builder->history, sighting.space, first, sighting.when);
    batch->below_kernel = side == SIDE_KERNEL;
    return sighting;
}

pconv_error *batch_end_stack(struct batch *batch, enum stack_ending ending)
{
    batch->ending = ending;
    return ending == ENDS_WHOLE ? NULL : vec_push(&batch->frames, batch->builder->truncation_mark);
}

pconv_error *batch_unwind(struct batch *batch, struct machine_state *state, uint64_t leaf)
{
    size_t first = batch->frames.count;
    bool has_skid = leaf != state->address;
    struct sighting sighting = sight(batch, SIDE_USER, state->address);
    enum stack_ending ending;
    TRY(walker_walk(&batch->memory->walker, &batch->memory->cache, &sighting, state,
                    &batch->frames, &ending));
    if (has_skid)
        TRY(address_cache_find(&batch->memory->cache, &sighting, &leaf, 1, true,
                          &batch->frames.items[first]));
    return batch_end_stack(batch, ending);
}

pconv_error *batch_add_linked(struct batch *batch, struct machine_state *state,
                              const uint64_t *callers, size_t count)
{
    struct sighting sighting = sight(batch, SIDE_USER, state->address);
    TRY(walker_follow_link(&batch->memory->walker, &batch->memory->cache, &sighting, state,
                           count ? *callers : 0, &batch->frames));
    TRY(vec_reserve(&batch->frames, count));
    batch->frames.count += count;
    return address_cache_find(&batch->memory->cache, &sighting, callers, count, false,
                         batch->frames.items + batch->frames.count - count);
}

pconv_error *batch_add_addresses(struct batch *batch, enum side side, const void *addresses,
                                 size_t count, size_t exact)
{
    if (!count)
        return NULL;
    struct sighting sighting = sight(batch, side, load_u64(addresses, false));

    TRY(vec_reserve(&batch->frames, count));
    uint32_t *frames = batch->frames.items + batch->frames.count;
    batch->frames.count += count;
    exact = MIN(exact, count);
    TRY(address_cache_find(&batch->memory->cache, &sighting, addresses, exact, true, frames));
    return address_cache_find(&batch->memory->cache, &sighting,
                         (const uint8_t *)addresses + 8 * exact, count - exact, false,
                         frames + exact);
}

pconv_error *batch_add_sample(struct batch *batch, uint32_t event, int64_t weight)
{
    TRY(vec_reserve(&batch->frames, 1));
    size_t depth = batch->frames.count - batch->stack_start;
    struct new_sample sample = {
        .depth = (uint32_t)depth,
        .stack_hash = hash_stack(batch->frames.items + batch->stack_start, depth),
        .thread = batch->thread,
        .event = event,
        .cpu = batch->occasion.cpu,
        .time = batch->occasion.time,
        .count = 1,
        .weight = weight,
    };
    batch->endings[batch->ending]++;
    TRY(vec_push(&batch->stack_starts, batch->stack_start));
    return vec_push(&batch->samples, sample);
}

pconv_error *batch_set_labels(struct batch *batch, const struct text *packed)
{
    struct local_thread thread = {batch->threads.items[batch->thread].thread, NO_ID};
    TRY(text_error(packed));
    TRY(pool_intern_bytes(&batch->packed_labels, packed->data, packed->size,
                          &thread.thread.labels));
    return table_intern(&batch->threads, &thread, sizeof thread.thread, &batch->thread);
}

pconv_error *batch_add_frame(struct batch *batch, uint32_t frame)
{
    return vec_push(&batch->frames, frame);
}

void batch_set_time(struct batch *batch, uint64_t time)
{
    batch->occasion.time = time;
}

pconv_error *batch_begin_text_stack(struct batch *batch, const struct occasion *occasion,
                                    const char *comm, size_t length)
{
    struct local_thread thread = {{occasion->pid, occasion->tid}, NO_ID};
    TRY(pool_intern_bytes(&batch->comms, comm, length, &thread.thread.comm));
    batch->occasion = *occasion;
    batch->stack_start = batch->frames.count;
    batch->has_text = true;
    return table_intern(&batch->threads, &thread, sizeof thread.thread, &batch->thread);
}

static inline pconv_error *look_up_text(struct dictionary *dictionary, const char *text,
                                        size_t length, uint32_t *meaning)
{
    uint32_t id;
    TRY(pool_intern_bytes(&dictionary->texts, text, length, &id));
    while (UNLIKELY(dictionary->meanings.count <= id))
        TRY(vec_push(&dictionary->meanings, NO_ID));
    *meaning =
        dictionary->meanings.items[id] == NO_ID ? id | UNDESCRIBED : dictionary->meanings.items[id];
    return NULL;
}

pconv_error *batch_add_text_frame(struct batch *batch, const char *text, size_t length)
{
    uint32_t frame;
    TRY(look_up_text(batch->frames.count == batch->stack_start ? &batch->leaves : &batch->callers,
                     text, length, &frame));
    batch->has_undescribed_frames |= frame >= UNDESCRIBED;
    return vec_push(&batch->frames, frame);
}

pconv_error *batch_add_text_sample(struct batch *batch, const char *event, size_t length,
                                   struct decimal weight)
{
    uint32_t id;
    TRY(look_up_text(&batch->events, event, length, &id));
    TRY(batch_add_sample(batch, id, weight.digits));
    vec_last(&batch->samples)->scale = weight.scale;
    return NULL;
}

/* Names are C strings from here on, so a zero byte is spelled out as other controls are shown. */
static pconv_error *describe_frame(struct batch *batch, const struct decoding *decoding,
                                   const struct pooled_string *written, bool is_leaf,
                                   uint32_t *frame)
{
    AUTO_FREE struct text spelled = {0};
    bool has_zeros = strlen(written->text) < written->length;
    for (size_t i = 0; has_zeros && i < written->length; i++)
        text_add_bytes(&spelled, written->text[i] ? &written->text[i] : "\\x00",
                       written->text[i] ? 1 : 4);
    const char *text = has_zeros ? text_string(&spelled) : written->text;
    TRY(text_error(&spelled));
    return decoding->describe_frame(decoding->context, batch->builder, text, is_leaf, frame);
}

/* In the order of the input, so that the profile is numbered the same way at any thread count. */
static pconv_error *describe_texts(struct batch *batch, const struct decoding *decoding,
                                   struct new_sample *sample, uint32_t *frames)
{
    if (sample->event >= UNDESCRIBED) {
        uint32_t id = sample->event - UNDESCRIBED, *meaning = &batch->events.meanings.items[id];
        if (*meaning == NO_ID)
            TRY(decoding->describe_event(decoding->context, batch->builder,
                                         pool_text(&batch->events.texts, id), meaning));
        sample->event = *meaning;
    }
    if (!batch->has_undescribed_frames)
        return NULL;
    for (uint32_t depth = 0; depth < sample->depth; depth++) {
        if (frames[depth] < UNDESCRIBED)
            continue;
        struct dictionary *dictionary = depth ? &batch->callers : &batch->leaves;
        uint32_t id = frames[depth] - UNDESCRIBED, *meaning = &dictionary->meanings.items[id];
        if (*meaning == NO_ID)
            TRY(describe_frame(batch, decoding,
                               &(struct pooled_string){pool_text(&dictionary->texts, id),
                                                       pool_length(&dictionary->texts, id)},
                               !depth, meaning));
        frames[depth] = *meaning;
    }
    sample->stack_hash = hash_stack(frames, sample->depth);
    return NULL;
}

static pconv_error *add_thread(struct batch *batch, struct local_thread *local)
{
    struct profile *profile = batch->builder->profile;
    struct thread thread = local->thread;
    if (batch->has_text)
        TRY(pool_intern(&profile->strings, pool_text(&batch->comms, thread.comm), &thread.comm));
    thread.labels = 0;
    TRY(labels_add_packed(profile, pool_text(&batch->packed_labels, local->thread.labels),
                          pool_length(&batch->packed_labels, local->thread.labels),
                          &thread.labels));
    return builder_intern_thread(batch->builder, thread, &local->in_profile);
}

static pconv_error *join_profile(struct batch *batch, const struct decoding *decoding)
{
    pconv_builder *builder = batch->builder;
    for (size_t i = 0; i < batch->samples.count; i++) {
        struct new_sample *sample = &batch->samples.items[i];
        struct local_thread *local = &batch->threads.items[sample->thread];
        if (local->in_profile == NO_ID)
            TRY(add_thread(batch, local));
        sample->thread = local->in_profile;
        sample->frames = batch->frames.items + batch->stack_starts.items[i];
        if (batch->has_text)
            TRY(describe_texts(batch, decoding, sample,
                               batch->frames.items + batch->stack_starts.items[i]));
    }
    for (size_t ending = ENDS_WHOLE + 1; ending < STACK_ENDINGS; ending++) {
        builder->endings[ending] += batch->endings[ending];
        builder->profile->samples_truncated += batch->endings[ending];
        batch->endings[ending] = 0;
    }
    batch->has_undescribed_frames = false;
    return builder_commit(builder, batch->samples.items, batch->samples.count);
}

static void batch_deinit(struct batch *batch)
{
    table_deinit(&batch->threads);
    pool_deinit(&batch->comms);
    pool_deinit(&batch->packed_labels);
    struct dictionary *dictionaries[] = {&batch->leaves, &batch->callers, &batch->events};
    for (size_t i = 0; i < COUNT_OF(dictionaries); i++) {
        pool_deinit(&dictionaries[i]->texts);
        free(dictionaries[i]->meanings.items);
    }
    free(batch->frames.items);
    free(batch->samples.items);
    free(batch->stack_starts.items);
}

struct run {
    const struct decoding *decoding;
    struct batch *batches; /* one for each lane */
};

static pconv_error *decode_chunk(void *context, unsigned lane, size_t chunk)
{
    const struct run *run = context;
    struct batch *batch = &run->batches[lane];
    batch->frames.count = batch->samples.count = batch->stack_starts.count = 0;
    return run->decoding->decode(run->decoding->context, lane, chunk, batch);
}

static pconv_error *commit_chunk(void *context, unsigned lane, size_t chunk)
{
    const struct run *run = context;
    const struct decoding *decoding = run->decoding;
    TRY(join_profile(&run->batches[lane], decoding));
    if (decoding->after)
        TRY(decoding->after(decoding->context, lane, chunk));
    return feedback_progress(run->batches[lane].builder->feedback, "reading", chunk + 1,
                             decoding->chunks);
}

static pconv_error *load_symbols(void *context)
{
    return ahead_work(&((const struct run *)context)->batches->builder->ahead);
}

pconv_error *builder_decode(pconv_builder *builder, const struct decoding *decoding)
{
    unsigned threads = settings_threads(builder->options), lanes = parallel_lanes(threads);
    AUTO_FREE struct memory *memories =
        aligned_alloc(_Alignof(struct memory), threads * sizeof *memories);
    AUTO_FREE struct batch *batches =
        aligned_alloc(_Alignof(struct batch), lanes * sizeof *batches);
    TRY_ALLOC(memories && batches);
    for (unsigned i = 0; i < threads; i++)
        memories[i] = (struct memory){.cache.builder = builder};
    for (unsigned i = 0; i < lanes; i++)
        batches[i] = (struct batch){builder, &memories[thread_of_lane(i)]};
    struct run run = {decoding, batches};
    pconv_error *error =
        parallel_run(&(struct parallel_job){decoding->chunks, threads, &run, decode_chunk,
                                            commit_chunk, load_symbols, &builder->ahead.sideline});
    for (unsigned i = 0; i < lanes; i++)
        batch_deinit(&batches[i]);
    for (unsigned i = 0; i < threads; i++) {
        address_cache_deinit(&memories[i].cache);
        walker_deinit(&memories[i].walker);
    }
    return error;
}
