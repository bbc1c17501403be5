/* bpftrace's output, which holds its maps among whatever else the script printed. */
#include "base/json_stream.h"
#include "formats/bpftrace/entries.h"
#include "formats/format.h"
#include "profile/quantity.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define EXPECTED "a whole entry of a map"

/* The length of @NAME, if a key follows it; else 0. */
static size_t map_name_length(const struct line_span *line)
{
    size_t length = 1;
    if (!line->length || *line->text != '@')
        return 0;
    while (length < line->length && line->text[length] &&
           strchr(NAME_CHARACTERS, line->text[length]))
        length++;
    return length < line->length && line->text[length] == '[' ? length : 0;
}

static char *find_key_end(char *line)
{
    char *end = NULL;
    for (char *at = line; (at = strstr(at, "]:")); at++)
        end = !at[2] || at[2] == ' ' ? at : end;
    return end;
}

/* stats() prints "count 3, average 2, total 6". */
static bool read_value(const char *text, struct decimal *value)
{
    const char *total = strstr(text, "total");
    text = total ? total + strlen("total") : text;
    text += strspn(text, " =");
    return decimal_parse(text, total ? strspn(text, "-0123456789") : strlen(text), LARGEST_SCALE,
                         value);
}

static void note_lost(struct entries *entries, uint64_t count)
{
    struct profile *profile = entries->builder->profile;
    profile->samples_lost =
        saturating_add(profile->samples_lost, entries->is_surveying ? 0 : count);
}

static pconv_error *read_text(struct entries *entries, const pconv_input *input)
{
    SCOPED(line_reader_deinit) struct line_reader lines = {input};
    AUTO_FREE struct text entry = {0}; /* the map's name, a zero, and the key so far */
    struct bad_lines bad = {0};
    uint64_t entry_at = 0;
    for (struct line_span line;;) {
        TRY(line_reader_next(&lines, &line));
        size_t name_length = line.text ? map_name_length(&line) : 0;
        if (entry.size && (name_length || !line.text))
            bad_lines_note(&bad, entry_at);
        if (!line.text)
            break;
        if (name_length) {
            entry.size = 0;
            entry_at = line.offset;
        } else if (starts_with(line.text, "Lost ") && ends_with(line.text, " events")) {
            note_lost(entries, strtoull(line.text + strlen("Lost "), NULL, 10));
            continue;
        } else if (!entry.size) {
            continue;
        }
        char *end =
            name_length || *line.text == ',' || *line.text == ']' ? find_key_end(line.text) : NULL;
        text_add_bytes(&entry, "\n", !name_length);
        text_add_bytes(&entry, line.text, end ? (size_t)(end - line.text) : line.length);
        text_string(&entry);
        TRY(text_error(&entry));
        if (name_length)
            entry.data[name_length] = '\0';
        if (!end)
            continue;
        struct decimal value;
        char *key = entry.data + strlen(entry.data) + 1;
        if (read_value(end + 2, &value))
            TRY(entries_add(entries, entry.data, key, value));
        else if (strchr(key, '\n'))
            bad_lines_note(&bad, line.offset);
        entry.size = 0;
    }
    return entries->is_surveying ? NULL
                                 : bad_lines_report(&bad, input, entries->builder->feedback,
                                                    EXPECTED " with a number for its value");
}

static bool take_json_value(struct json_stream *json, struct decimal *value)
{
    if (json_peek(json) != KIND_OBJECT)
        return json_take_decimal(json, LARGEST_SCALE, value);
    bool has_total = false;
    JSON_EACH_KEY (key, json) {
        if (same_text(key, "total"))
            has_total = json_take_decimal(json, LARGEST_SCALE, value);
        else
            json_skip(json);
    }
    return has_total;
}

static pconv_error *read_json_data(struct entries *entries, struct json_stream *json)
{
    AUTO_FREE struct text map = {0}, key = {0};
    JSON_EACH_KEY (name, json) {
        if (same_text(name, "events")) {
            int64_t lost = json_take_integer(json, 0);
            note_lost(entries, (uint64_t)MAX(lost, 0));
            continue;
        }
        map.size = 0;
        text_add(&map, name);
        JSON_EACH_KEY (written, json) {
            key.size = 0;
            text_add(&key, written);
            bool has_stack = strchr(text_string(&key), '\n');
            TRY(text_error(&key));
            struct decimal value;
            if (take_json_value(json, &value))
                TRY(entries_add(entries, text_string(&map), key.data, value));
            else if (has_stack)
                json_reject(json);
        }
    }
    return text_error(&map);
}

static pconv_error *read_json(struct entries *entries, const pconv_input *input)
{
    SCOPED(json_stream_destroy) struct json_stream *json = NULL;
    TRY(json_stream_create(input, entries->builder->feedback, &json));
    while (json_next_document(json)) {
        JSON_EACH_KEY (key, json) {
            if (same_text(key, "data"))
                TRY(read_json_data(entries, json));
            else
                json_skip(json);
        }
    }
    return entries->is_surveying
               ? json_stream_take_error(json)
               : json_stream_finish(json, "bpftrace's JSON, with numbers for values", false);
}

static bool is_json(const uint8_t *head, size_t size)
{
    return json_head_has_key(head, size, "type") && json_head_has_key(head, size, "data") &&
           (memmem(head, size, "\"attached_probes\"", 17) ||
            (memmem(head, size, "\"map\"", 5) && memmem(head, size, "\"@", 2)));
}

static bool recognize(const uint8_t *head, size_t size)
{
    struct line_span line;
    for (struct head_lines lines = head_lines_of(head, size); head_lines_next(&lines, &line);) {
        bool is_greeting = line.length < 32 && line.length > 12 &&
                           !memcmp(line.text, "Attach", 6) &&
                           memmem(line.text, line.length, " probe", 6);
        if (is_greeting || (map_name_length(&line) && !memchr(line.text, ';', line.length)))
            return true;
    }
    return is_json(head, size);
}

/* Scripts call their maps @usecs or @offcpu_ns, but a name is no proof. */
static pconv_error *suggest_unit(const struct entries *entries, const pconv_input *input)
{
    for (uint32_t id = 1; !entries->builder->options->unit && id < pool_count(&entries->maps);
         id++) {
        const char *map = pool_text(&entries->maps, id),
                   *word = strrchr(map, '_') ? strrchr(map, '_') + 1 : map + (*map == '@');
        if (strlen(word) > 1 && unit_nanoseconds(unit_named(word)))
            TRY(feedback_warn(
                entries->builder->feedback,
                "%s: the numbers of %s are taken for samples; if they are times, give --unit %s",
                input->name, map, word));
    }
    return NULL;
}

/* Nothing says which of a key's stacks is the kernel's, so all entries are looked at first. */
static pconv_error *read_bpftrace(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(entries_deinit) struct entries entries = {builder, true};
    AUTO_FREE struct text head = {0};
    TRY(input_read_head(input, &head));
    pconv_error *(*pass)(struct entries *, const pconv_input *) =
        is_json((const uint8_t *)head.data, head.size) ? read_json : read_text;
    TRY(pass(&entries, input));
    TRY(suggest_unit(&entries, input));
    entries.is_surveying = false;
    return pass(&entries, input);
}

const pconv_format bpftrace_format = {
    .size = sizeof(pconv_format),
    .name = "bpftrace",
    .description = "bpftrace's maps with stacks in their keys, as text or JSON",
    .recognize = recognize,
    .read = read_bpftrace,
};
