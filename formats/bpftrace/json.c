/* bpftrace -f json, where each print of a map is one document. */
#include "base/scan.h"
#include "formats/bpftrace/dump.h"
#include "io/json_stream.h"
#include "model/profile.h"

static bool take_stats(struct json_stream *json, struct map_entry *entry)
{
    bool has_total = false;
    JSON_EACH_KEY (key, json) {
        if (same_text(key, "total"))
            has_total = json_take_decimal(json, LARGEST_SCALE, &entry->value);
        else if (same_text(key, "count"))
            entry->progress = json_take_integer(json, 0);
        else
            json_skip(json);
    }
    return has_total;
}

static bool take_histogram(struct json_stream *json, struct map_entry *entry)
{
    bool has_counts = false, overflows = false;
    JSON_EACH_ITEM (json) {
        JSON_EACH_KEY (key, json) {
            if (!same_text(key, "count")) {
                json_skip(json);
                continue;
            }
            has_counts = true;
            overflows |= __builtin_add_overflow(entry->progress, json_take_integer(json, 0),
                                                &entry->progress);
        }
    }
    entry->value.digits = entry->progress;
    return has_counts && !overflows;
}

static bool take_value(struct json_stream *json, struct map_entry *entry)
{
    if (json_peek(json) == KIND_OBJECT)
        return take_stats(json, entry);
    if (json_peek(json) == KIND_ARRAY)
        return take_histogram(json, entry);
    bool is_number = json_take_decimal(json, LARGEST_SCALE, &entry->value);
    entry->progress = entry->value.digits;
    return is_number;
}

static pconv_error *read_print(struct bpftrace_dump *dump, struct json_stream *json,
                               struct map *map, bool is_stats)
{
    size_t first = map->entries.count;
    JSON_EACH_KEY (key, json) {
        struct map_entry entry = {.starts_print = map->entries.count == first,
                                  .is_in_whole_print = true};
        bool has_stack = strchr(key, '\n');
        TRY(pool_intern(&dump->keys, key, &entry.key));
        map->has_averages |= is_stats && json_peek(json) == KIND_NUMBER;
        bool has_value = take_value(json, &entry);
        /* A number is whole only if something follows it. */
        json_peek(json);
        if (!json_is_sound(json))
            continue;
        if (has_value)
            TRY(vec_push(&map->entries, entry));
        else if (has_stack)
            json_reject(json);
    }
    if (map->entries.count > first)
        map->is_cut = !json_is_sound(json);
    return NULL;
}

static pconv_error *read_data(struct bpftrace_dump *dump, struct json_stream *json, bool is_stats)
{
    JSON_EACH_KEY (name, json) {
        if (*name == '@') {
            struct map *map;
            TRY(bpftrace_dump_map(dump, name, &map));
            TRY(read_print(dump, json, map, is_stats));
        } else if (same_text(name, "events")) {
            int64_t lost = json_take_integer(json, 0);
            dump->lost = saturating_add(dump->lost, (uint64_t)MAX(lost, 0));
        } else {
            json_skip(json);
        }
    }
    return NULL;
}

pconv_error *bpftrace_read_json(struct bpftrace_dump *dump, const pconv_input *input,
                                struct feedback *feedback)
{
    SCOPED(json_stream_destroy) struct json_stream *json = NULL;
    TRY(json_stream_create(input, feedback, &json));
    while (json_next_document(json)) {
        bool is_stats = false;
        JSON_EACH_KEY (key, json) {
            if (same_text(key, "type"))
                is_stats = same_text(json_take_text(json), "stats");
            else if (same_text(key, "data"))
                TRY(read_data(dump, json, is_stats));
            else
                json_skip(json);
        }
    }
    return json_stream_finish(json, "bpftrace's JSON, with numbers for values", false);
}

bool bpftrace_is_json(const uint8_t *head, size_t size)
{
    return json_head_has_outer_key(head, size, "type") &&
           json_head_has_outer_key(head, size, "data") &&
           (bytes_contain(head, size, "\"attached_probes\"") ||
            (bytes_contain(head, size, "\"@") &&
             (bytes_contain(head, size, "\"map\"") || bytes_contain(head, size, "\"hist\"") ||
              bytes_contain(head, size, "\"stats\""))));
}
