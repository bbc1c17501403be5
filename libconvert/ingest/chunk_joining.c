/* Runs a reader's chunks on all threads, and lets them join the profile one at a time. */
#include "ingest/chunk.h"

/* Names are C strings from here on, so a zero byte is escaped like other control characters. */
static pconv_error *describe_frame(pconv_builder *builder, const struct chunk_reader *reader,
                                   struct new_text *new)
{
    const char *text = new->string.text;
    AUTO_FREE struct text spelled = {0};
    if (strlen(text) < new->string.length) {
        for (size_t i = 0; i < new->string.length; i++)
            text_add_bytes(&spelled, text[i] ? &text[i] : "\\x00", text[i] ? 1 : 4);
        text = text_string(&spelled);
        TRY(text_error(&spelled));
    }
    return reader->describe_frame(reader->context, builder, text, new->kind == TEXT_OF_LEAF,
                                  &new->meaning);
}

/* Replaces the number of a new text with that of its frame or event. Other numbers stay. */
static pconv_error *describe(struct chunk *chunk, const struct chunk_reader *reader,
                             uint32_t *number)
{
    if (*number < UNDESCRIBED)
        return NULL;
    struct new_text *new = &chunk->new_texts.items[*number - UNDESCRIBED];
    if (new->meaning == NO_ID)
        TRY(new->kind == TEXT_OF_EVENT ? reader->describe_event(reader->context, chunk->builder,
                                                                new->string.text, &new->meaning)
                                       : describe_frame(chunk->builder, reader, new));
    *number = new->meaning;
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
        uint32_t *frames = chunk->frames.items + chunk->stack_starts.items[i].frame;
        if (local->in_profile == NO_ID)
            TRY(add_thread(chunk, local));
        sample->thread = local->in_profile;
        sample->frames = frames;
        TRY(describe(chunk, reader, &sample->event));
        if (chunk->stack_starts.items[i].has_new_texts) {
            for (uint32_t depth = 0; depth < sample->depth; depth++)
                TRY(describe(chunk, reader, &frames[depth]));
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
    free(chunk->new_texts.items);
    arena_deinit(&chunk->spellings);
    free(chunk->frames.items);
    free(chunk->steps.items);
    free(chunk->unwoven.items);
    free(chunk->samples.items);
    free(chunk->stack_starts.items);
}

static void thread_memory_deinit(struct thread_memory *memory)
{
    address_cache_deinit(&memory->addresses);
    stack_walker_deinit(&memory->walker);
    for (size_t kind = 0; kind < TEXT_KINDS; kind++)
        lexicon_deinit(&memory->lexicons[kind]);
}

/* Gives the thread's lexicons all that is known so far of the chunk's new texts. */
static void update_lexicons(const struct chunk *chunk)
{
    VEC_EACH (new, &chunk->new_texts)
        lexicon_term(&chunk->memory->lexicons[new->kind], new->term)->meaning = new->meaning;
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
    update_lexicons(chunk);
    chunk->frames.count = chunk->samples.count = chunk->stack_starts.count = 0;
    chunk->new_texts.count = 0;
    arena_deinit(&chunk->spellings);
    memset(chunk->endings, 0, sizeof chunk->endings);
    pconv_error *error = run->reader->read(run->reader->context, lane, number, chunk);
    /* The thread's other chunk must not meet the numbers that this one gave to its new texts. */
    update_lexicons(chunk);
    return error;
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
    for (unsigned i = 0; i < threads; i++)
        thread_memory_deinit(&memories[i]);
    return error;
}
