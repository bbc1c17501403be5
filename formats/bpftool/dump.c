#include "formats/bpftool/dump.h"

#include "base/scan.h"
#include "io/json_stream.h"

#include <ctype.h>

#define DEEPEST_STRUCT 8

static void entry_clear(struct dump_entry *entry)
{
    entry->key.size = entry->value.size = entry->cpus = entry->fields.count = 0;
    arena_deinit(&entry->texts);
}

static void entry_deinit(struct dump_entry *entry)
{
    entry_clear(entry);
    free(entry->key.data);
    free(entry->value.data);
    free(entry->fields.items);
}

static pconv_error *deliver(struct dump_entry *entry, dump_entry_fn *take, void *context)
{
    TRY(text_error(entry->key.failed ? &entry->key : &entry->value));
    if (entry->cpus)
        TRY(take(context, entry));
    entry_clear(entry);
    return NULL;
}

/* Bytes are strings such as "0x1f". With BTF, an array is of numbers, and may be a name that is not
 * printable. */
static void take_bytes(struct json_stream *json, struct text *bytes)
{
    JSON_EACH_ITEM (json)
        text_add_char(bytes, (char)strtol(json_take_text(json), NULL, 0));
}

static pconv_error *add_field(struct json_stream *json, struct dump_entry *entry, const char *name,
                              bool in_value)
{
    struct dump_field field = {name, .in_value = in_value};
    AUTO_FREE struct text text = {0};
    if (json_peek(json) == KIND_NUMBER) {
        const char *digits = json_take_text(json);
        field.number =
            *digits == '-' ? strtoll(digits, NULL, 10) : (int64_t)strtoull(digits, NULL, 10);
    } else {
        if (json_peek(json) == KIND_ARRAY)
            take_bytes(json, &text);
        else
            json_copy_text(json, &text);
        TRY_ALLOC(!text.failed && (field.text = arena_copy(&entry->texts, text.data, text.size)));
    }
    return vec_push(&entry->fields, field);
}

/* The members of nested structs are taken as if they were the outer one's. */
static pconv_error *take_fields(struct json_stream *json, struct dump_entry *entry, bool in_value)
{
    if (json_peek(json) != KIND_OBJECT)
        return add_field(json, entry, in_value ? "count" : "stack", in_value);
    json_enter(json, KIND_OBJECT);
    for (size_t depth = 1; depth;) {
        const char *key = json_key(json), *name;
        if (!key) {
            depth--;
            continue;
        }
        TRY_ALLOC(name = arena_copy(&entry->texts, key, strlen(key)));
        if (json_peek(json) == KIND_OBJECT && depth < DEEPEST_STRUCT)
            depth += json_enter(json, KIND_OBJECT);
        else
            TRY(add_field(json, entry, name, in_value));
    }
    return NULL;
}

static pconv_error *take_part(struct json_stream *json, struct dump_entry *entry, bool in_value)
{
    entry->cpus += in_value;
    if (json_peek(json) != KIND_ARRAY)
        return take_fields(json, entry, in_value);
    take_bytes(json, in_value ? &entry->value : &entry->key);
    return NULL;
}

static pconv_error *take_values_of_cpus(struct json_stream *json, struct dump_entry *entry)
{
    JSON_EACH_ITEM (json) {
        JSON_EACH_KEY (key, json) {
            if (same_text(key, "value"))
                TRY(take_part(json, entry, true));
            else
                json_skip(json);
        }
    }
    return NULL;
}

/* With -j and BTF, the same keys come again under "formatted". */
static pconv_error *take_entry(struct json_stream *json, struct dump_entry *entry)
{
    for (size_t depth = json_enter(json, KIND_OBJECT); depth;) {
        const char *key = json_key(json);
        if (!key) {
            depth--;
        } else if (same_text(key, "key") || same_text(key, "value")) {
            TRY(take_part(json, entry, same_text(key, "value")));
        } else if (same_text(key, "values")) {
            TRY(take_values_of_cpus(json, entry));
        } else if (same_text(key, "formatted")) {
            depth += json_enter(json, KIND_OBJECT);
            entry->cpus = 0;
        } else {
            json_skip(json);
        }
    }
    return NULL;
}

static pconv_error *read_json(const pconv_input *input, struct feedback *feedback,
                              dump_entry_fn *take, void *context)
{
    SCOPED(json_stream_destroy) struct json_stream *json = NULL;
    SCOPED(entry_deinit) struct dump_entry entry = {0};
    TRY(json_stream_create(input, feedback, &json));
    JSON_EACH_ITEM (json) {
        TRY(take_entry(json, &entry));
        if (json_is_sound(json))
            TRY(deliver(&entry, take, context));
    }
    return json_stream_finish(json, "bpftool's JSON", false);
}

/* "key:", "value:" or "value (CPU 00):", each followed by bytes on the same line or the next. */
static bool read_text_line(char *at, struct dump_entry *entry)
{
    for (at = scan_blanks(at); *at; at = scan_blanks(at)) {
        char *start = at;
        uint64_t byte;
        if (starts_with(at, "value") && strchr(at, ':')) {
            entry->cpus++;
            at = strchr(at, ':') + 1;
        } else if (starts_with(at, "key:")) {
            at += strlen("key:");
        } else if (scan_hex(&at, &byte) && at - start == 2) {
            text_add_char(entry->cpus ? &entry->value : &entry->key, (char)byte);
        } else {
            return *start == '<'; /* a value that could not be read, such as <no entry> */
        }
    }
    return true;
}

/* All entries of a map have one size, so one that differs from the first has lost bytes. */
static bool has_size_of(struct dump_entry *first, const struct dump_entry *entry)
{
    if (!first->key.size && entry->value.size)
        *first = (struct dump_entry){{.size = entry->key.size}, {.size = entry->value.size}};
    return entry->key.size == first->key.size && entry->value.size == first->value.size;
}

static pconv_error *read_text(const pconv_input *input, struct feedback *feedback,
                              dump_entry_fn *take, void *context)
{
    SCOPED(line_reader_deinit) struct line_reader lines = {input};
    SCOPED(entry_deinit) struct dump_entry entry = {0};
    struct dump_entry first = {0}; /* its sizes alone */
    struct bad_lines bad = {0};
    uint64_t entry_at = 0;
    bool is_open = false, has_error = false, may_be_cut = false;
    for (struct line_span line;;) {
        TRY(line_reader_next(&lines, &line));
        if (!line.text || starts_with(line.text, "key:")) {
            bool is_first = !first.key.size;
            if (is_open && !has_error &&
                (!has_size_of(&first, &entry) || !entry.value.size || (may_be_cut && is_first))) {
                bad_lines_note(&bad, entry_at);
                entry.cpus = 0;
            }
            TRY(deliver(&entry, take, context));
            entry_at = line.offset;
            is_open = true;
            has_error = false;
        }
        if (!line.text)
            return bad_lines_report(&bad, input, feedback, "part of a whole entry of bpftool");
        if (starts_with(line.text, "Found ") || *line.text == '#')
            continue;
        may_be_cut = line.lacks_end;
        has_error |= strchr(line.text, '<') != NULL;
        if (!read_text_line(line.text, &entry))
            bad_lines_note(&bad, line.offset);
    }
}

/* Whether bytes in hexadecimal, and nothing else, lead from "key:" to "value". */
static bool opens_entry(const char *at, const char *end)
{
    size_t bytes = 0;
    for (at = json_after_space(at, end);
         end - at > 2 && isxdigit((unsigned char)at[0]) && isxdigit((unsigned char)at[1]) &&
         isspace((unsigned char)at[2]);
         at = json_after_space(at + 2, end))
        bytes++;
    return bytes >= 4 && end - at >= 5 && !memcmp(at, "value", 5);
}

static bool is_text(const uint8_t *head, size_t size)
{
    struct line_span line;
    for (struct head_lines lines = head_lines_of(head, size); head_lines_next(&lines, &line);)
        if ((bytes_start_with(line.text, line.length, "key:") &&
             opens_entry(line.text + 4, lines.end)) ||
            bytes_are(line.text, line.length, "Found 0 elements"))
            return true;
    return false;
}

/* Much JSON has keys and values. bpftool's key is bytes, a stack's id, or a struct that has one. */
static bool has_key_of_map(const uint8_t *head, size_t size)
{
    const char *at = memmem(head, size, "\"key\"", 5), *end = (const char *)head + size;
    at = at ? json_after_space(at + 5, end) : end;
    at = at < end && *at == ':' ? json_after_space(at + 1, end) : end;
    if (at == end)
        return false;
    if (*at == '{')
        return memmem(at, (size_t)(end - at), "tack", 4);
    const char *item = json_after_space(at + 1, end);
    return isdigit((unsigned char)*at) || *at == '-' ||
           (*at == '[' && end - item > 3 && !memcmp(item, "\"0x", 3));
}

bool dump_recognize(const uint8_t *head, size_t size)
{
    return is_text(head, size) ||
           (json_head_has_outer_key(head, size, "key") && has_key_of_map(head, size) &&
            (json_head_has_outer_key(head, size, "value") ||
             json_head_has_outer_key(head, size, "values")));
}

pconv_error *dump_read(const pconv_input *input, struct feedback *feedback, dump_entry_fn *take,
                       void *context)
{
    AUTO_FREE struct text head = {0};
    TRY(input_read_head(input, &head));
    return (is_text((const uint8_t *)head.data, head.size) ? read_text : read_json)(input, feedback,
                                                                                    take, context);
}
