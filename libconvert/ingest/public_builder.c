#include "ingest/public_builder.h"

#include "base/sized_struct.h"
#include "process/maps.h"
#include "model/labels.h"

#include <libconvert/builder.h>
#include <stdio.h>
#include <sys/stat.h>

#define SAMPLES_PER_PROGRESS 4096

static pconv_error *start_feeding(pconv_builder *builder)
{
    if (!builder->feed) {
        TRY_ALLOC(builder->feed = calloc(1, sizeof *builder->feed));
        builder->feed->event = NO_ID;
        builder->feed->period = 1;
    }
    return NULL;
}

void feed_destroy(pconv_builder *builder)
{
    struct feed *feed = builder->feed;
    if (!feed)
        return;
    pool_deinit(&feed->strings);
    table_deinit(&feed->symbols);
    table_deinit(&feed->interpreter_frames);
    free(feed->frames.items);
    free(feed);
}

pconv_error *pconv_builder_set_event(pconv_builder *builder, const char *name, const char *unit,
                                     int64_t period)
{
    if (!name || !*name || !unit || period < 1)
        return error_new(PCONV_ERROR_USAGE, "an event needs a name, a unit and a period from 1 up");
    TRY(start_feeding(builder));
    struct event_spec spec = {name, unit, same_text(name, "cpu") && same_text(unit, "nanoseconds"),
                              period, .may_repeat = true};
    uint32_t event;
    TRY(builder_add_event(builder, &spec, &event));
    builder->feed->event = event;
    builder->feed->period = period;
    return NULL;
}

void pconv_builder_set_capture(pconv_builder *builder, int64_t start, int64_t duration)
{
    builder->origin.capture_start = start;
    builder->origin.capture_duration = MAX(duration, 0);
}

pconv_error *pconv_builder_note_damage(pconv_builder *builder, const char *message)
{
    return feedback_damage(builder->feedback, "%s", message ? message : "some samples are lost");
}

/* An agent runs as root, and has to trust the perf map that a process's own user wrote. Among
 * processes of several users, one could forge another's, so then none is trusted. */
static pconv_error *note_owner(pconv_builder *builder, int pid)
{
    char path[64];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d", pid);
    if (!builder->origin.is_live || stat(path, &status) != 0)
        return NULL;
    TRY(start_feeding(builder));
    bool differs = builder->feed->has_owner && builder->origin.owner != status.st_uid;
    builder->origin.owner = differs ? 0 : status.st_uid;
    builder->feed->has_owner = true;
    return NULL;
}

pconv_error *pconv_builder_read_process(pconv_builder *builder, int pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    TRY(maps_load(&builder->history, (struct file_of_pid){pid, path}, builder->feedback));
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
    TRY(history_map(&builder->history, &record));
    return note_owner(builder, pid);
}

pconv_error *pconv_builder_add_interpreter_symbol(pconv_builder *builder,
                                                  const pconv_interpreter_symbol *given)
{
    pconv_interpreter_symbol symbol;
    TRY(sized_copy(&symbol, sizeof symbol, given, KEY_THROUGH(pconv_interpreter_symbol, kind),
                   "pconv_interpreter_symbol"));
    enum frame_kind kind = symbol.kind ? frame_kind_named(symbol.kind) : FRAME_INTERPRETER;
    if (symbol.kind && !same_text(symbol.kind, frame_kind_name(kind)))
        return error_new(PCONV_ERROR_USAGE, "'%s' is no kind of frame", symbol.kind);
    TRY(start_feeding(builder));
    struct feed *feed = builder->feed;
    AUTO_FREE struct text name = {0};
    bool has_module = symbol.module && *symbol.module;
    text_format(&name, "%s%s%s", has_module ? symbol.module : "", has_module ? "::" : "",
                symbol.name && *symbol.name ? symbol.name : ANONYMOUS_FUNCTION);
    TRY(text_error(&name));
    struct interpreter_symbol added = {symbol.id, .start_line = symbol.start_line, .kind = kind};
    TRY(pool_intern(&feed->strings, name.data, &added.name));
    TRY(pool_intern(&feed->strings, symbol.file, &added.file));
    uint32_t at;
    TRY(table_intern(&feed->symbols, &added, sizeof added.id, &at));
    feed->symbols.items[at] = added;
    return NULL;
}

static pconv_error *add_addresses(pconv_builder *builder, const pconv_raw_sample *sample,
                                  enum side side, const uint64_t *addresses, size_t depth)
{
    size_t at = 0;
    for (; at < depth && addresses[at]; at++) {
        uint32_t frame;
        TRY(builder_add_address(builder, sample->pid, side, addresses[at], at, &frame));
        TRY(vec_push(&builder->feed->frames, frame));
    }
    for (; at < depth; at++)
        if (addresses[at])
            builder->profile->frames_dropped =
                saturating_add(builder->profile->frames_dropped, (uint64_t)sample->value);
    return NULL;
}

static pconv_error *add_interpreter_frame(pconv_builder *builder, uint64_t packed)
{
    struct feed *feed = builder->feed;
    struct interpreter_frame waiting = {packed, (uint32_t)builder->profile->frames.count};
    uint32_t at;
    TRY(vec_reserve(&builder->profile->frames, 1));
    TRY(table_intern(&feed->interpreter_frames, &waiting, sizeof packed, &at));
    if (feed->interpreter_frames.items[at].frame == waiting.frame)
        TRY(vec_push(&builder->profile->frames, (struct frame){.location = NO_ID}));
    return vec_push(&feed->frames, feed->interpreter_frames.items[at].frame);
}

/* Before anything is added, so that a program can pass over a bad sample and go on. */
static const char *find_fault(const pconv_raw_sample *raw, int64_t period)
{
    int64_t weight;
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

static pconv_error *add_label(struct profile *profile, const pconv_label *given, uint32_t *labels)
{
    if (given->text)
        return labels_add_text(profile, given->key, given->text, labels);
    struct label label = {given->number, .text = NO_ID};
    TRY(pool_intern(&profile->strings, given->key, &label.key));
    TRY(pool_intern(&profile->strings, given->unit, &label.unit));
    return labels_add(profile, label, labels);
}

pconv_error *pconv_builder_add_sample(pconv_builder *builder, const pconv_raw_sample *given)
{
    pconv_raw_sample raw;
    TRY(sized_copy(&raw, sizeof raw, given, KEY_THROUGH(pconv_raw_sample, label_count),
                   "pconv_raw_sample"));
    TRY(start_feeding(builder));
    struct feed *feed = builder->feed;
    const char *fault = find_fault(&raw, feed->period);
    if (fault)
        return error_new(PCONV_ERROR_USAGE, "a sample has %s", fault);
    /* A reader from outside has no other way to let its job be cancelled. */
    if (feed->samples++ % SAMPLES_PER_PROGRESS == 0)
        TRY(feedback_progress(builder->feedback, "reading", feed->samples - 1, 0));
    if (!raw.value)
        return NULL;
    if (feed->event == NO_ID)
        TRY(pconv_builder_set_event(builder, "samples", "count", 1));
    feed->frames.count = 0;
    TRY(add_addresses(builder, &raw, SIDE_KERNEL, raw.kernel, raw.kernel_depth));
    for (size_t i = 0; i < raw.interpreter_depth; i++)
        TRY(add_interpreter_frame(builder, raw.interpreter[i]));
    TRY(add_addresses(builder, &raw, SIDE_USER, raw.user, raw.user_depth));

    uint32_t labels = 0, thread;
    for (size_t i = 0; i < raw.label_count; i++)
        TRY(add_label(builder->profile, &raw.labels[i], &labels));
    TRY(builder_add_thread(builder, (struct task_ids){MAX(raw.pid, UNKNOWN), MAX(raw.tid, UNKNOWN)},
                           raw.comm, labels, &thread));
    struct new_sample sample =
        plain_sample(&feed->frames, thread, feed->event, (struct decimal){0});
    sample.count = raw.value;
    sample.weight = raw.weight ? raw.weight : raw.value * feed->period;
    sample.time = raw.time ? raw.time : NO_TIME;
    sample.cpu = raw.has_cpu ? MAX(raw.cpu, UNKNOWN) : UNKNOWN;
    return builder_add_sample(builder, sample);
}

pconv_error *feed_finish(pconv_builder *builder)
{
    const struct feed *feed = builder->feed;
    if (!feed)
        return NULL;
    VEC_EACH (waiting, &feed->interpreter_frames) {
        uint32_t id = (uint32_t)waiting->packed, at = table_find(&feed->symbols, &id, sizeof id),
                 named;
        struct place_spec place = {"[interpreter]", .address = id, .offset = id,
                                   .kind = FRAME_INTERPRETER,
                                   .reason = "the interpreter's table has no symbol with this id"};
        struct line_spec line = {0};
        if (at != NO_ID) {
            const struct interpreter_symbol *symbol = &feed->symbols.items[at];
            place = (struct place_spec){.kind = symbol->kind};
            line = (struct line_spec){pool_text(&feed->strings, symbol->name), NULL,
                                      pool_text(&feed->strings, symbol->file),
                                      (uint32_t)(waiting->packed >> 32), symbol->start_line};
        }
        TRY(builder_add_named_frame(builder, &place, &line, at != NO_ID, &named));
        builder->profile->frames.items[waiting->frame] = builder->profile->frames.items[named];
    }
    return NULL;
}
