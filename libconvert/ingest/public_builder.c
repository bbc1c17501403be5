/* The public functions of a builder, for programs and plug-ins. They check, and then pass on. */
#include "base/sized_struct.h"
#include "ingest/builder.h"
#include "process/maps.h"

#include <libconvert/builder.h>
#include <stdio.h>
#include <sys/stat.h>

#define SAMPLES_PER_PROGRESS 4096

struct interpreter_symbol {
    uint32_t id;
    uint32_t name, file, start_line; /* in the state's strings */
    enum frame_kind kind;
};

/* A frame that waits for its symbol, which may come after it. */
struct interpreter_frame {
    uint64_t packed;
    uint32_t frame;
};

/* What the public functions keep between calls. */
struct public_state {
    uint32_t event; /* NO_ID until there is one */
    int64_t period;
    uint64_t samples;
    bool has_owner; /* the origin's owner is that of a process */
    struct string_pool strings;
    TABLE(struct interpreter_symbol, id) symbols;
    TABLE(struct interpreter_frame, packed) interpreter_frames;
    frame_list frames;
};

static pconv_error *need_state(pconv_builder *builder)
{
    if (!builder->public_state) {
        TRY_ALLOC(builder->public_state = calloc(1, sizeof *builder->public_state));
        builder->public_state->event = NO_ID;
        builder->public_state->period = 1;
    }
    return NULL;
}

void public_state_destroy(struct public_state *state)
{
    if (!state)
        return;
    pool_deinit(&state->strings);
    table_deinit(&state->symbols);
    table_deinit(&state->interpreter_frames);
    free(state->frames.items);
    free(state);
}

pconv_error *pconv_builder_set_event(pconv_builder *builder, const char *name, const char *unit,
                                     int64_t period)
{
    if (!name || !*name || !unit || period < 1)
        return error_new(PCONV_ERROR_USAGE, "an event needs a name, a unit and a period from 1 up");
    TRY(need_state(builder));
    struct event_spec spec = {name, unit, same_text(name, "cpu") && same_text(unit, "nanoseconds"),
                              period, .may_repeat = true};
    uint32_t event;
    TRY(builder_add_event(builder, &spec, &event));
    builder->public_state->event = event;
    builder->public_state->period = period;
    return NULL;
}

void pconv_builder_set_capture(pconv_builder *builder, int64_t start, int64_t duration)
{
    builder_origin(builder)->capture_start = start;
    builder_origin(builder)->capture_duration = MAX(duration, 0);
}

pconv_error *pconv_builder_note_damage(pconv_builder *builder, const char *message)
{
    return feedback_damage(builder_feedback(builder), "%s",
                           message ? message : "some samples are lost");
}

/* An agent runs as root, and has to trust the perf map that a process's own user wrote. Among
 * processes of several users, one could forge another's, so then none is trusted. */
static pconv_error *note_owner(pconv_builder *builder, int pid)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d", pid);
    if (!builder_origin(builder)->is_live || stat(path, &status) != 0)
        return NULL;
    TRY(need_state(builder));
    bool differs =
        builder->public_state->has_owner && builder_origin(builder)->owner != status.st_uid;
    builder_origin(builder)->owner = differs ? 0 : status.st_uid;
    builder->public_state->has_owner = true;
    return NULL;
}

pconv_error *pconv_builder_read_process(pconv_builder *builder, int pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    TRY(maps_load(builder_history(builder), (struct file_of_pid){pid, path},
                  builder_feedback(builder)));
    return note_owner(builder, pid);
}

pconv_error *pconv_builder_add_mapping(pconv_builder *builder, int pid, uint64_t start,
                                       uint64_t limit, uint64_t offset, const char *path,
                                       const char *build_id)
{
    struct map_record record = {.pid = pid < 0 ? ANY_PID : pid,
                                .start = start,
                                .size = limit - start,
                                .offset = offset,
                                .path = path && *path ? path : "//anon"};
    if (build_id)
        record.build_id = build_id_parse(build_id, strlen(build_id));
    if (limit <= start || (build_id && *build_id && !record.build_id.size))
        return error_new(PCONV_ERROR_USAGE, "the mapping of %s %s", record.path,
                         limit <= start ? "ends before it starts"
                                        : "has a build id that is not in hex");
    TRY(history_map(builder_history(builder), &record));
    return note_owner(builder, pid);
}

/* Leaves *kind as it is if there is no name. */
static pconv_error *parse_kind(const char *name, enum frame_kind *kind)
{
    if (name && !same_text(name, frame_kind_name(*kind = frame_kind_named(name))))
        return error_new(PCONV_ERROR_USAGE, "'%s' is no kind of frame", name);
    return NULL;
}

pconv_error *pconv_builder_add_frame(pconv_builder *builder, const pconv_raw_frame *given,
                                     uint32_t *number)
{
    pconv_raw_frame raw;
    enum frame_kind kind = FRAME_NATIVE;
    TRY(sized_copy(&raw, sizeof raw, given, KEY_THROUGH(pconv_raw_frame, is_return),
                   "pconv_raw_frame"));
    TRY(parse_kind(raw.kind, &kind));
    if (!raw.function)
        return builder_add_address(builder, raw.pid, kind == FRAME_KERNEL ? SIDE_KERNEL : SIDE_USER,
                                   raw.address, raw.is_return, number);
    struct place_spec place = {.module = raw.module, .kind = kind, .is_inlined = raw.is_inlined};
    struct line_spec line = {.function = *raw.function ? raw.function : ANONYMOUS_FUNCTION,
                             .file = raw.file,
                             .number = raw.line,
                             .start_line = raw.start_line};
    return builder_add_named_frame(builder, &place, &line, 1, number);
}

pconv_error *pconv_builder_add_stack(pconv_builder *builder, const uint32_t *frames, size_t depth,
                                     uint32_t *number)
{
    if (depth > DEEPEST_STACK || (depth && !frames))
        return error_new(PCONV_ERROR_USAGE, "a stack is too deep, or its frames are NULL");
    for (size_t i = 0; i < depth; i++)
        if (frames[i] >= builder->frames.next)
            return error_new(PCONV_ERROR_USAGE, "a stack has a frame that was never added");
    TRY(builder_add_stack(builder, &(frame_list){(uint32_t *)frames, depth}, number));
    ++*number;
    return NULL;
}

pconv_error *pconv_builder_add_interpreter_symbol(pconv_builder *builder,
                                                  const pconv_interpreter_symbol *given)
{
    pconv_interpreter_symbol symbol;
    TRY(sized_copy(&symbol, sizeof symbol, given, KEY_THROUGH(pconv_interpreter_symbol, kind),
                   "pconv_interpreter_symbol"));
    enum frame_kind kind = FRAME_INTERPRETER;
    TRY(parse_kind(symbol.kind, &kind));
    TRY(need_state(builder));
    struct public_state *state = builder->public_state;
    AUTO_FREE struct text name = {0};
    bool has_module = symbol.module && *symbol.module;
    text_format(&name, "%s%s%s", has_module ? symbol.module : "", has_module ? "::" : "",
                symbol.name && *symbol.name ? symbol.name : ANONYMOUS_FUNCTION);
    TRY(text_error(&name));
    struct interpreter_symbol added = {symbol.id, .start_line = symbol.start_line, .kind = kind};
    TRY(pool_intern(&state->strings, name.data, &added.name));
    TRY(pool_intern(&state->strings, symbol.file, &added.file));
    uint32_t at;
    TRY(table_intern(&state->symbols, &added, &at));
    state->symbols.items[at] = added;
    return NULL;
}

static pconv_error *add_addresses(pconv_builder *builder, const pconv_raw_sample *sample,
                                  enum side side, const uint64_t *addresses, size_t depth)
{
    size_t at = 0;
    for (; at < depth && addresses[at]; at++) {
        uint32_t frame;
        TRY(builder_add_address(builder, sample->pid, side, addresses[at], at, &frame));
        TRY(vec_push(&builder->public_state->frames, frame));
    }
    for (; at < depth; at++)
        if (addresses[at])
            builder->profile->frames_dropped =
                saturating_add(builder->profile->frames_dropped, (uint64_t)sample->value);
    return NULL;
}

static pconv_error *add_interpreter_frame(pconv_builder *builder, uint64_t packed)
{
    struct public_state *state = builder->public_state;
    uint32_t at;
    TRY(table_intern(&state->interpreter_frames, (&(struct interpreter_frame){packed, NO_ID}),
                     &at));
    uint32_t *frame = &state->interpreter_frames.items[at].frame;
    if (*frame == NO_ID)
        *frame = frame_numbers_reserve(&builder->frames);
    return vec_push(&state->frames, *frame);
}

static pconv_error *add_stack_of_addresses(pconv_builder *builder, const pconv_raw_sample *raw,
                                           uint32_t *stack)
{
    builder->public_state->frames.count = 0;
    TRY(add_addresses(builder, raw, SIDE_KERNEL, raw->kernel, raw->kernel_depth));
    for (size_t i = 0; i < raw->interpreter_depth; i++)
        TRY(add_interpreter_frame(builder, raw->interpreter[i]));
    TRY(add_addresses(builder, raw, SIDE_USER, raw->user, raw->user_depth));
    return builder_add_stack(builder, &builder->public_state->frames, stack);
}

/* Checks a sample before anything is added, so that a program can skip a bad one and go on. */
static const char *find_fault(const pconv_builder *builder, const pconv_raw_sample *raw)
{
    int64_t period = builder->public_state->period, weight;
    if (raw->stack > builder->profile->stacks.count)
        return "a stack that was never added";
    if (raw->stack && (raw->kernel_depth || raw->interpreter_depth || raw->user_depth))
        return "both the number of a stack and addresses";
    if (raw->value < 0 || raw->weight < 0)
        return "a negative value or weight";
    if (!raw->weight && __builtin_mul_overflow(raw->value, period, &weight))
        return "a value that needs more than 63 bits with its period";
    if ((raw->kernel_depth && !raw->kernel) || (raw->user_depth && !raw->user) ||
        (raw->interpreter_depth && !raw->interpreter) || (raw->label_count && !raw->labels))
        return "a depth or a count for an array that is NULL";
    if (saturating_add(saturating_add(raw->kernel_depth, raw->user_depth), raw->interpreter_depth) >
        DEEPEST_STACK)
        return "too deep a stack";
    if (raw->label_count > MOST_LABELS)
        return "too many labels";
    for (size_t i = 0; i < raw->label_count; i++)
        if (!raw->labels[i].key || !*raw->labels[i].key)
            return "a label without a key";
    return NULL;
}

pconv_error *pconv_builder_add_sample(pconv_builder *builder, const pconv_raw_sample *given)
{
    pconv_raw_sample raw;
    TRY(sized_copy(&raw, sizeof raw, given, KEY_THROUGH(pconv_raw_sample, label_count),
                   "pconv_raw_sample"));
    TRY(need_state(builder));
    struct public_state *state = builder->public_state;
    const char *fault = find_fault(builder, &raw);
    if (fault)
        return error_new(PCONV_ERROR_USAGE, "a sample has %s", fault);
    /*
     * A plug-in's reader does not report progress, so do it here. That also lets the job be
     * cancelled.
     */
    if (state->samples++ % SAMPLES_PER_PROGRESS == 0)
        TRY(feedback_progress(builder_feedback(builder), "reading", state->samples - 1, 0));
    if (!raw.value)
        return NULL;
    if (state->event == NO_ID)
        TRY(pconv_builder_set_event(builder, "samples", "count", 1));
    uint32_t labels = 0, stack = raw.stack - 1, thread;
    if (!raw.stack)
        TRY(add_stack_of_addresses(builder, &raw, &stack));
    for (const pconv_label *label = raw.labels; label && label < raw.labels + raw.label_count;
         label++)
        TRY(builder_add_label(
            builder, &(struct label_spec){label->key, label->text, label->number, label->unit},
            &labels));
    TRY(builder_add_thread(builder, (struct task_ids){MAX(raw.pid, UNKNOWN), MAX(raw.tid, UNKNOWN)},
                           raw.comm, labels, &thread));
    int64_t weight = raw.weight ? raw.weight : raw.value * state->period;
    return builder_add_sample(
        builder, (struct sample_spec){.stack = stack,
                                      .thread = thread,
                                      .event = state->event,
                                      .weight = {weight},
                                      .count = raw.value,
                                      .time = raw.time ? raw.time : NO_TIME,
                                      .cpu = raw.has_cpu ? MAX(raw.cpu, UNKNOWN) : UNKNOWN});
}

pconv_error *public_state_finish(pconv_builder *builder)
{
    const struct public_state *state = builder->public_state;
    if (!state)
        return NULL;
    VEC_EACH (waiting, &state->interpreter_frames) {
        uint32_t id = (uint32_t)waiting->packed, at = table_find(&state->symbols, &id), named;
        struct place_spec place = {"[interpreter]", .address = id, .offset = id,
                                   .kind = FRAME_INTERPRETER,
                                   .reason = REASON_UNKNOWN_INTERPRETER_ID};
        struct line_spec line = {0};
        if (at != NO_ID) {
            const struct interpreter_symbol *symbol = &state->symbols.items[at];
            place = (struct place_spec){.kind = symbol->kind};
            line = (struct line_spec){pool_text(&state->strings, symbol->name), NULL,
                                      pool_text(&state->strings, symbol->file),
                                      (uint32_t)(waiting->packed >> 32), symbol->start_line};
        }
        TRY(builder_add_named_frame(builder, &place, &line, at != NO_ID, &named));
        TRY(profile_set_frame(builder->profile, waiting->frame,
                              builder->profile->frames.items[named]));
    }
    return NULL;
}
