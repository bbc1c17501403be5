/* Runs a reader's chunks on all threads, and lets them join the profile one at a time. */
#include "ingest/chunk.h"

/* Names are C strings from here on, so a zero byte is escaped like other control characters. */
static pconv_error *describe_frame(struct chunk *chunk, const struct chunk_reader *reader,
                                   const struct string_pool *texts, uint32_t id, uint32_t *frame)
{
    const char *text = pool_text(texts, id);
    size_t length = pool_length(texts, id);
    AUTO_FREE struct text spelled = {0};
    if (strlen(text) < length) {
        for (size_t i = 0; i < length; i++)
            text_add_bytes(&spelled, text[i] ? &text[i] : "\\x00", text[i] ? 1 : 4);
        text = text_string(&spelled);
        TRY(text_error(&spelled));
    }
    return reader->describe_frame(reader->context, chunk->builder, text,
                                  texts == &chunk->leaves.texts, frame);
}

static pconv_error *describe_frames(struct chunk *chunk, const struct chunk_reader *reader,
                                    uint32_t *frames, uint32_t count)
{
    for (uint32_t depth = 0; depth < count; depth++) {
        if (frames[depth] < UNDESCRIBED)
            continue;
        struct dictionary *dictionary = depth ? &chunk->callers : &chunk->leaves;
        uint32_t id = frames[depth] - UNDESCRIBED,
                 *meaning = &dictionary->entries.items[id].meaning;
        if (*meaning == NO_ID)
            TRY(describe_frame(chunk, reader, &dictionary->texts, id, meaning));
        frames[depth] = *meaning;
    }
    return NULL;
}

static pconv_error *describe_event(struct chunk *chunk, const struct chunk_reader *reader,
                                   uint32_t *event)
{
    uint32_t id = *event - UNDESCRIBED, *meaning = &chunk->events.entries.items[id].meaning;
    if (*meaning == NO_ID)
        TRY(reader->describe_event(reader->context, chunk->builder,
                                   pool_text(&chunk->events.texts, id), meaning));
    *event = *meaning;
    return NULL;
}

static pconv_error *add_thread(struct chunk *chunk, struct local_thread *local)
{
    struct profile *profile = chunk->builder->profile;
    struct thread thread = local->thread;
    if (thread.comm >= UNDESCRIBED)
        TRY(pool_intern(&profile->strings, pool_text(&chunk->comms, thread.comm - UNDESCRIBED),
                        &thread.comm));
    thread.labels = 0;
    TRY(labels_add_packed(profile, pool_text(&chunk->packed_labels, local->thread.labels),
                          pool_length(&chunk->packed_labels, local->thread.labels),
                          &thread.labels));
    return builder_intern_thread(chunk->builder, thread, &local->in_profile);
}

/* Goes in the order of the input, so that the profile is numbered the same way on every run. */
static pconv_error *join_profile(struct chunk *chunk, const struct chunk_reader *reader)
{
    pconv_builder *builder = chunk->builder;
    for (size_t i = 0; i < chunk->samples.count; i++) {
        struct new_sample *sample = &chunk->samples.items[i];
        struct local_thread *local = &chunk->threads.items[sample->thread];
        uint32_t *frames = chunk->frames.items + chunk->stack_starts.items[i];
        if (local->in_profile == NO_ID)
            TRY(add_thread(chunk, local));
        sample->thread = local->in_profile;
        sample->frames = frames;
        if (sample->event >= UNDESCRIBED)
            TRY(describe_event(chunk, reader, &sample->event));
        if (chunk->has_undescribed_frames) {
            TRY(describe_frames(chunk, reader, frames, sample->depth));
            sample->stack_hash = hash_stack(frames, sample->depth);
        }
    }
    for (size_t ending = ENDS_WHOLE + 1; ending < STACK_ENDINGS; ending++) {
        builder->capture->endings[ending] += chunk->endings[ending];
        builder->profile->samples_truncated += chunk->endings[ending];
    }
    return builder_commit(builder, chunk->samples.items, chunk->samples.count);
}

static void chunk_deinit(struct chunk *chunk)
{
    table_deinit(&chunk->threads);
    pool_deinit(&chunk->comms);
    pool_deinit(&chunk->packed_labels);
    struct dictionary *dictionaries[] = {&chunk->leaves, &chunk->callers, &chunk->events};
    for (size_t i = 0; i < COUNT_OF(dictionaries); i++) {
        pool_deinit(&dictionaries[i]->texts);
        free(dictionaries[i]->entries.items);
    }
    free(chunk->frames.items);
    free(chunk->steps.items);
    free(chunk->unwoven.items);
    free(chunk->samples.items);
    free(chunk->stack_starts.items);
}

struct run {
    pconv_builder *builder;
    const struct chunk_reader *reader;
    struct chunk *chunks; /* by lane */
};

static pconv_error *read_chunk(void *context, unsigned lane, size_t number)
{
    const struct run *run = context;
    struct chunk *chunk = &run->chunks[lane];
    chunk->frames.count = chunk->samples.count = chunk->stack_starts.count = 0;
    chunk->has_undescribed_frames = false;
    memset(chunk->endings, 0, sizeof chunk->endings);
    return run->reader->read(run->reader->context, lane, number, chunk);
}

static pconv_error *commit_chunk(void *context, unsigned lane, size_t number)
{
    const struct run *run = context;
    const struct chunk_reader *reader = run->reader;
    TRY(join_profile(&run->chunks[lane], reader));
    if (reader->after)
        TRY(reader->after(reader->context, lane, number));
    return feedback_progress(builder_feedback(run->builder), "reading", number + 1, reader->count);
}

static pconv_error *preload_symbols(void *context)
{
    return symbol_preload_work(&((const struct run *)context)->builder->preload);
}

pconv_error *builder_run_tasks(pconv_builder *builder, struct parallel_job job)
{
    job.threads = builder->setup.symbolizer->threads;
    job.sideline = &builder->setup.symbolizer->loading_kallsyms;
    return parallel_run(&job);
}

unsigned builder_lanes(const pconv_builder *builder)
{
    return parallel_lanes(builder->setup.symbolizer->threads);
}

pconv_error *builder_read_chunks(pconv_builder *builder, const struct chunk_reader *reader)
{
    struct symbolizer *symbolizer = builder->setup.symbolizer;
    unsigned threads = symbolizer->threads, lanes = builder_lanes(builder);
    AUTO_FREE struct thread_memory *memories =
        aligned_alloc(_Alignof(struct thread_memory), threads * sizeof *memories);
    AUTO_FREE struct chunk *chunks = aligned_alloc(_Alignof(struct chunk), lanes * sizeof *chunks);
    TRY_ALLOC(memories && chunks);
    for (unsigned i = 0; i < threads; i++)
        memories[i] = (struct thread_memory){.addresses.builder = builder};
    for (unsigned i = 0; i < lanes; i++)
        chunks[i] = (struct chunk){builder, &memories[thread_of_lane(i)]};
    struct run run = {builder, reader, chunks};
    pconv_error *error = builder_run_tasks(
        builder, (struct parallel_job){reader->count, .context = &run, .work = read_chunk,
                                       .commit = commit_chunk, .aside = preload_symbols});
    for (unsigned i = 0; i < lanes; i++)
        chunk_deinit(&chunks[i]);
    for (unsigned i = 0; i < threads; i++) {
        address_cache_deinit(&memories[i].addresses);
        stack_walker_deinit(&memories[i].walker);
    }
    return error;
}
