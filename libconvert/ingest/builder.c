#include "ingest/builder.h"

#include "io/size_limits.h"
#include "base/text.h"
#include "ingest/direct.h"
#include "ingest/public_builder.h"
#include "symbolize/return_sites.h"
#include "process/maps.h"
#include "model/labels.h"

#define RAW_FRAME_KEY KEY_THROUGH(struct raw_frame, period)

/* These locks are held for less time than it takes a thread to go to sleep, so waiters spin first.
 */
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#define BRIEF_LOCK PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#else
#define BRIEF_LOCK PTHREAD_MUTEX_INITIALIZER
#endif

void builder_init(pconv_builder *builder, struct profile *profile, const pconv_options *options,
                  struct feedback *feedback, struct symbol_store *store, const pconv_input *input)
{
    *builder = (pconv_builder){
        .profile = profile,
        .options = options,
        .feedback = feedback,
        .origin = {.owner = input->owner,
                   .written = input->modified,
                   .clock = CLOCK_OF_EACH_JIT,
                   .lacks_kernel_map = true},
        .locator = {options, store, &builder->origin, .input_folder = input->folder,
                       .input_path = input->path, .files = &builder->history.files},
        .read_before = profile->samples_read,
        .first_sample = profile->samples.count,
        .first_stack = profile->stacks.count,
        .expansion = expansion_limit_for(profile, input),
        .frames_lock = BRIEF_LOCK,
        .ahead.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    for (size_t i = 0; i < FRAME_SHARDS; i++)
        builder->shards[i].lock = (pthread_mutex_t)BRIEF_LOCK;
}

void builder_drop_frame_index(pconv_builder *builder)
{
    for (size_t i = 0; i < FRAME_SHARDS; i++) {
        table_deinit(&builder->shards[i].frames);
        builder->shards[i].frames.items = NULL;
    }
}

void builder_deinit(pconv_builder *builder)
{
    pruning_deinit(&builder->pruning);
    ahead_deinit(&builder->ahead);
    unwinder_destroy(builder->unwinder);
    jit_index_deinit(&builder->jit);
    history_deinit(&builder->history);
    builder_drop_frame_index(builder);
    free(builder->raw_frames.items);
    free(builder->raw_of_frame.items);
    free(builder->return_sites);
    chains_deinit(&builder->chains);
    untimed_code_deinit(&builder->untimed);
    free(builder->first_region);
    free(builder->events.items);
    feed_destroy(builder);
    table_deinit(&builder->waiting);
    table_deinit(&builder->loose_regions);
    pthread_mutex_destroy(&builder->frames_lock);
}

pconv_error *builder_intern_name(pconv_builder *builder, const char *name, uint32_t *id)
{
    size_t length = name ? strnlen(name, LONGEST_NAME + 1) : 0;
    if (length > LONGEST_NAME)
        return error_new(PCONV_ERROR_INPUT,
                         "the name that starts \"%.40s\" is longer than the limit of 1 MiB", name);
    TRY(expansion_limit_count_name(&builder->expansion, length));
    return pool_intern_bytes(&builder->profile->strings, name, length, id);
}

static bool has_event_named(const pconv_builder *builder, uint32_t name)
{
    VEC_EACH (id, &builder->events)
        if (builder->profile->events.items[*id].name == name)
            return true;
    return false;
}

pconv_error *builder_add_event(pconv_builder *builder, const struct event_spec *spec,
                               uint32_t *event)
{
    struct event added = {.run = spec->is_base ? -1 : builder->run,
                          spec->is_cpu_time,
                          spec->is_default,
                          spec->lacks_counts,
                          spec->is_bare_type,
                          spec->is_from_pprof,
                          .period = spec->period,
                          spec->pprof_period};
    TRY(builder_intern_name(builder, spec->unit, &added.unit));
    TRY(builder_intern_name(builder, spec->name, &added.name));
    for (size_t number = builder->events.count + 1;
         !spec->may_repeat && has_event_named(builder, added.name); number++) {
        AUTO_FREE struct text numbered = {0};
        text_format(&numbered, "%s#%zu", spec->name, number);
        TRY(text_error(&numbered));
        TRY(builder_intern_name(builder, numbered.data, &added.name));
    }
    TRY(profile_add_event(builder->profile, &added, event));
    return spec->may_repeat ? NULL : vec_push(&builder->events, *event);
}

pconv_error *builder_rename(pconv_builder *builder, uint64_t time, struct task_ids task,
                            const char *comm, bool by_exec)
{
    uint32_t name;
    TRY(pool_intern(&builder->profile->strings, comm, &name));
    return history_rename(&builder->history, time, task, name, by_exec);
}

pconv_error *builder_intern_thread(pconv_builder *builder, struct thread thread, uint32_t *id)
{
    struct profile *profile = builder->profile;
    const string_list *pairs = &builder->options->labels;
    for (size_t i = 0; i < pairs->count; i++) {
        const char *pair = pairs->items[i];
        bool is_shared = settings_count_key(pairs, pairs->count, pair) == 1;
        if (!is_shared && settings_count_key(pairs, i, pair) != builder->input_number)
            continue;
        struct label label = {0};
        TRY(pool_intern_bytes(&profile->strings, pair, strcspn(pair, "="), &label.key));
        TRY(pool_intern(&profile->strings, strchr(pair, '=') + 1, &label.text));
        TRY(labels_replace(profile, label, &thread.labels));
    }
    TRY(thread.labels ? labels_settle(profile, &thread.labels) : NULL);
    return profile_add_thread(profile, &thread, id);
}

pconv_error *builder_add_marker(pconv_builder *builder, const char *name, uint32_t *frame)
{
    return builder_add_named_frame(builder, &(struct place_spec){.kind = FRAME_MARKER},
                                   &(struct line_spec){name}, 1, frame);
}

pconv_error *builder_start_unwinding(pconv_builder *builder,
                                     const struct architecture *architecture)
{
    return unwinder_create(architecture, &builder->history, &builder->jit, &builder->locator,
                           &builder->unwinder);
}

pconv_error *builder_seal(pconv_builder *builder)
{
    builder->is_sealed = true;
    TRY(builder_add_marker(builder, TRUNCATION_MARK, &builder->truncation_mark));
    TRY(pool_intern(&builder->profile->strings, "swapper", &builder->idle_comm));
    VEC_EACH (value, &builder->options->maps)
        TRY(maps_load(&builder->history, file_of_pid_parse(*value), builder->feedback));
    TRY(builder_announce_processes(builder));
    TRY(history_seal(&builder->history));
    builder->locator.kernel = file_table_kernel(&builder->history.files);
    host_init(&builder->locator.host);
    TRY(builder_relate_regions(builder));
    return_sites_await(builder);
    TRY(ahead_prepare(&builder->ahead, &builder->locator));
    TRY(jit_index_open(&builder->jit, &builder->history, &builder->locator, builder->feedback));
    untimed_code_prepare(builder);
    return NULL;
}

pconv_error *builder_add_raw_frame(pconv_builder *builder, struct raw_frame *raw)
{
    raw->frame = (uint32_t)builder->profile->frames.count;
    TRY(vec_push(&builder->raw_frames, *raw));
    return vec_push(&builder->profile->frames, (struct frame){raw->address, NO_ID, raw->is_return});
}

static pconv_error *intern_frame(pconv_builder *builder, struct frame_shard *shard,
                                 struct raw_frame *raw, uint32_t hash)
{
    uint32_t id = table_find_hashed(&shard->frames, raw, RAW_FRAME_KEY, hash);
    if (id != NO_ID) {
        raw->frame = shard->frames.items[id].frame;
        return NULL;
    }
    pthread_mutex_lock(&builder->frames_lock);
    pconv_error *error = builder_add_raw_frame(builder, raw);
    pthread_mutex_unlock(&builder->frames_lock);
    if (!error && raw->jit == NO_ID && raw->region != NO_ID)
        ahead_want(&builder->ahead, builder->history.regions.items[raw->region].file);
    return error ? error : table_intern_hashed(&shard->frames, raw, RAW_FRAME_KEY, hash, &id);
}

pconv_error *builder_intern_frame(pconv_builder *builder, struct raw_frame raw, uint32_t *frame)
{
    /* Only a timeline shows addresses. Without one, all processes that run a file share its frames.
     */
    if (builder->is_sealed && !builder->profile->keeps_timeline && raw.jit == NO_ID &&
        raw.region != NO_ID) {
        const struct region *regions = builder->history.regions.items;
        uint32_t first = builder->first_region[raw.region];
        raw.address += regions[first].start - regions[raw.region].start;
        raw.region = first;
    }
    uint32_t hash = hash_bytes(&raw, RAW_FRAME_KEY);
    struct frame_shard *shard = &builder->shards[hash / (UINT32_MAX / FRAME_SHARDS + 1)];
    pthread_mutex_lock(&shard->lock);
    pconv_error *error = intern_frame(builder, shard, &raw, hash);
    pthread_mutex_unlock(&shard->lock);
    *frame = raw.frame;
    return error;
}

pconv_error *builder_commit(pconv_builder *builder, struct new_sample *samples, size_t count)
{
    struct profile *profile = builder->profile;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct new_sample *sample = &samples[i];
        if (UNLIKELY(sample->depth > DEEPEST_STACK))
            return stack_check_depth(sample->depth);
        /* Other threads may be reading the origin of an input that is sealed, whose times are
         * known. */
        if (!builder->is_sealed && sample->time != NO_TIME)
            origin_note_time(&builder->origin, sample->time);
        profile->samples_read =
            saturating_add(profile->samples_read, (uint64_t)MAX(sample->count, 0));
        builder->has_samples = true;
        bool is_kept = true;
        if (UNLIKELY(builder->sample_filter))
            TRY(sample_filter_judge(builder->sample_filter, profile, sample, builder->origin.first_time,
                                &is_kept));
        if (is_kept && kept++ != i)
            samples[kept - 1] = *sample;
    }
    TRY(profile_add_samples(profile, samples, kept));
    return builder->untimed.needs_times ? untimed_code_note(builder, samples, kept) : NULL;
}
