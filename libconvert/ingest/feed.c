#include "ingest/feed.h"

#include "base/sized.h"
#include "process/maps.h"
#include "profile/labels.h"

#include <libconvert/builder.h>
#include <stdio.h>

static pconv_error *start_feeding(pconv_builder *builder)
{
    if (!builder->feed) {
        TRY_ALLOC(builder->feed = calloc(1, sizeof *builder->feed));
        builder->feed->event = NO_ID;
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
    builder->feed->period = period;
    struct event_spec spec = {name, unit, same_text(name, "cpu") && same_text(unit, "nanoseconds"),
                              period, .may_repeat = true};
    return builder_add_event(builder, &spec, &builder->feed->event);
}

void pconv_builder_set_capture(pconv_builder *builder, int64_t start, int64_t duration)
{
    builder->origin.capture_start = start;
    builder->origin.capture_duration = MAX(duration, 0);
}

pconv_error *pconv_builder_read_process(pconv_builder *builder, int pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    return maps_load(&builder->history, (struct file_of_pid){pid, path}, builder->feedback);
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
    return history_map(&builder->history, &record);
}

pconv_error *pconv_builder_add_interpreter_symbol(pconv_builder *builder,
                                                  const pconv_interpreter_symbol *given)
{
    pconv_interpreter_symbol symbol;
    TRY(sized_copy(&symbol, sizeof symbol, given, KEY_THROUGH(pconv_interpreter_symbol, kind),
                   "pconv_interpreter_symbol"));
    TRY(start_feeding(builder));
    struct feed *feed = builder->feed;
    AUTO_FREE struct text name = {0};
    bool has_module = symbol.module && *symbol.module;
    text_format(&name, "%s%s%s", has_module ? symbol.module : "", has_module ? "::" : "",
                symbol.name && *symbol.name ? symbol.name : ANONYMOUS_FUNCTION);
    TRY(text_error(&name));
    struct interpreter_symbol added = {symbol.id, .start_line = symbol.start_line,
                                       .kind = symbol.kind ? frame_kind_named(symbol.kind)
                                                           : FRAME_INTERPRETER};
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
        builder->profile->frames_dropped += addresses[at] != 0;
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

pconv_error *pconv_builder_add_sample(pconv_builder *builder, const pconv_raw_sample *given)
{
    pconv_raw_sample raw;
    TRY(sized_copy(&raw, sizeof raw, given, KEY_THROUGH(pconv_raw_sample, label_count),
                   "pconv_raw_sample"));
    TRY(start_feeding(builder));
    struct feed *feed = builder->feed;
    if (feed->event == NO_ID)
        TRY(pconv_builder_set_event(builder, "samples", "count", 1));
    feed->frames.count = 0;
    TRY(add_addresses(builder, &raw, SIDE_KERNEL, raw.kernel, raw.kernel_depth));
    for (size_t i = 0; i < raw.interpreter_depth; i++)
        TRY(add_interpreter_frame(builder, raw.interpreter[i]));
    TRY(add_addresses(builder, &raw, SIDE_USER, raw.user, raw.user_depth));

    uint32_t labels = 0, thread;
    for (const pconv_label *label = raw.labels; label && label < raw.labels + raw.label_count;
         label++)
        TRY(label->text ? labels_add_text(builder->profile, label->key, label->text, &labels)
                        : labels_add_number(builder->profile, label->key, label->number, &labels));
    TRY(builder_add_thread(builder, (struct task_ids){MAX(raw.pid, UNKNOWN), MAX(raw.tid, UNKNOWN)},
                           raw.comm, labels, &thread));
    struct new_sample sample =
        plain_sample(&feed->frames, thread, feed->event, (struct decimal){0});
    sample.count = raw.value;
    sample.time = raw.time ? raw.time : NO_TIME;
    if (raw.value < 0 || __builtin_mul_overflow(raw.value, feed->period, &sample.weight))
        return error_new(
            PCONV_ERROR_USAGE,
            "a sample's value is negative, or needs more than 63 bits with its period");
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
        struct place_spec place = {"[interpreter]", .offset = id, .kind = FRAME_INTERPRETER,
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
