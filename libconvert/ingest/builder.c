#include "ingest/builder.h"

#include "base/text.h"
#include "ingest/hints.h"
#include "ingest/naming.h"
#include "process/maps.h"

void builder_init(struct builder *builder, struct profile *profile, const pconv_options *options,
                  struct feedback *feedback, struct supplies *supplies, const struct input *input)
{
    *builder = (struct builder){
        .profile = profile,
        .options = options,
        .feedback = feedback,
        .origin = {.owner = input->owner, .written = input->modified},
        .symbolizer = {options, supplies, &builder->origin, .input_folder = input->folder},
        .read_before = profile->samples_read,
        .first_sample = profile->samples.count,
        .frames_lock = PTHREAD_MUTEX_INITIALIZER,
    };
}

void builder_deinit(struct builder *builder)
{
    unwinder_destroy(builder->unwinder);
    jit_index_deinit(&builder->jit);
    history_deinit(&builder->history);
    table_deinit(&builder->raw_frames);
    free(builder->events.items);
    pthread_mutex_destroy(&builder->frames_lock);
}

static bool has_event_named(const struct builder *builder, uint32_t name)
{
    VEC_EACH (id, &builder->events)
        if (builder->profile->events.items[*id].name == name)
            return true;
    return false;
}

pconv_error *builder_add_event(struct builder *builder, const struct event_spec *spec,
                               uint32_t *event)
{
    struct string_pool *strings = &builder->profile->strings;
    struct event added = {.is_cpu_time = spec->is_cpu_time, .period = spec->period};
    TRY(pool_intern(strings, spec->unit, &added.unit));
    TRY(pool_intern(strings, spec->name, &added.name));
    for (size_t number = builder->events.count + 1; has_event_named(builder, added.name);
         number++) {
        AUTO_FREE struct text numbered = {0};
        text_format(&numbered, "%s#%zu", spec->name, number);
        TRY(text_error(&numbered));
        TRY(pool_intern(strings, numbered.data, &added.name));
    }
    TRY(profile_add_event(builder->profile, &added, event));
    return vec_push(&builder->events, *event);
}

pconv_error *builder_rename(struct builder *builder, uint64_t time, struct task_ids task,
                            const char *comm, bool by_exec)
{
    uint32_t name;
    TRY(pool_intern(&builder->profile->strings, comm, &name));
    return history_rename(&builder->history, time, task, name, by_exec);
}

pconv_error *builder_add_marker(struct builder *builder, const char *name, uint32_t *frame)
{
    struct profile *profile = builder->profile;
    struct function function = {0};
    struct line line = {.caller = NO_ID};
    struct location location = {.mapping = NO_ID, .kind = FRAME_MARKER};
    struct frame added = {0};
    TRY(pool_intern(&profile->strings, name, &function.name));
    TRY(profile_add_function(profile, &function, &line.function));
    TRY(profile_add_line(profile, &line, &location.line));
    TRY(profile_add_location(profile, &location, &added.location));
    *frame = (uint32_t)profile->frames.count;
    return vec_push(&profile->frames, added);
}

pconv_error *builder_start_unwinding(struct builder *builder,
                                     const struct architecture *architecture)
{
    return unwinder_create(architecture, &builder->history, &builder->jit, &builder->symbolizer,
                           &builder->unwinder);
}

pconv_error *builder_seal(struct builder *builder)
{
    TRY(builder_add_marker(builder, "[truncated]", &builder->truncation_mark));
    TRY(pool_intern(&builder->profile->strings, "swapper", &builder->idle_comm));
    VEC_EACH (value, &builder->options->maps)
        TRY(maps_load(&builder->history, file_of_pid_parse(*value), builder->feedback));
    TRY(history_seal(&builder->history));
    builder->symbolizer.kernel = file_table_kernel(&builder->history.files);
    host_init(&builder->symbolizer.host);
    return jit_index_open(&builder->jit, &builder->history, &builder->symbolizer,
                          builder->feedback);
}

static pconv_error *intern_frame(struct builder *builder, struct raw_frame raw, uint32_t hash,
                                 uint32_t *frame)
{
    struct profile *profile = builder->profile;
    uint32_t id;
    raw.frame = (uint32_t)profile->frames.count;
    TRY(table_intern_hashed(&builder->raw_frames, &raw, KEY_THROUGH(struct raw_frame, is_return),
                            hash, &id));
    *frame = builder->raw_frames.items[id].frame;
    if (*frame != raw.frame)
        return NULL;
    return vec_push(&profile->frames, (struct frame){raw.address, NO_ID, raw.is_return});
}

pconv_error *builder_intern_frame(struct builder *builder, struct raw_frame raw, uint32_t *frame)
{
    uint32_t hash = hash_bytes(&raw, KEY_THROUGH(struct raw_frame, is_return));
    pthread_mutex_lock(&builder->frames_lock);
    pconv_error *error = intern_frame(builder, raw, hash, frame);
    pthread_mutex_unlock(&builder->frames_lock);
    return error;
}

/* Merged inputs start with the earliest and last as long as all together, as in pprof. */
static void add_time_span(const struct builder *builder)
{
    struct profile *profile = builder->profile;
    const struct origin *origin = &builder->origin;
    if (!origin->last_time)
        return;
    uint64_t total =
        saturating_add((uint64_t)profile->duration, origin->last_time - origin->first_time);
    profile->duration = (int64_t)MIN(total, INT64_MAX);
    int64_t start;
    if (origin->has_wall_clock &&
        !__builtin_add_overflow(origin->first_time, origin->wall_minus_clock, &start) &&
        (!profile->start_time || start < profile->start_time))
        profile->start_time = start;
}

pconv_error *builder_finish(struct builder *builder)
{
    add_time_span(builder);
    unwinder_destroy(builder->unwinder);
    builder->unwinder = NULL;
    index_deinit(&builder->raw_frames.index);
    TRY(name_frames(builder));
    return give_hints(builder);
}
