/* bpftrace's text, which holds its maps among whatever else the script printed. */
#include "base/scan.h"
#include "formats/bpftrace/dump.h"
#include "formats/bpftrace/key.h"
#include "io/lines.h"
#include "model/profile.h"

#include <ctype.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

enum place {
    BETWEEN_ENTRIES,
    IN_KEY,
    IN_HISTOGRAM,
};

struct reading {
    struct bpftrace_dump *dump;
    struct bad_lines bad;
    enum place place;

    struct text open; /* the map's name, a zero, and the key so far */
    uint64_t open_at;
    struct map_entry entry;
    size_t buckets;

    size_t empty_lines;  /* in a row */
    bool is_at_exit;     /* where each map is printed once more */
    bool is_interrupted; /* something has come since the previous entry */
    size_t previous_map;
    int64_t previous_rank;
};

static void reading_deinit(struct reading *reading)
{
    free(reading->open.data);
}

/* The length of @NAME, if a key follows it; else 0. */
static size_t map_name_length(const struct line_span *line)
{
    if (!line->length || *line->text != '@')
        return 0;
    size_t length = 1 + bytes_span(line->text + 1, line->length - 1, NAME_CHARACTERS);
    return length < line->length && line->text[length] == '[' ? length : 0;
}

/* The last "]:" that a space or the line's end follows, or NULL. */
static char *find_key_end(const struct line_span *line)
{
    /* A stack follows, so any "]:" is part of a string. */
    if (line->length && line->text[line->length - 1] == ',')
        return NULL;
    for (size_t end = line->length; end >= 2; end--)
        if (!memcmp(line->text + end - 2, "]:", 2) &&
            (end == line->length || line->text[end] == ' '))
            return line->text + end - 2;
    return NULL;
}

/* stats() prints "count 3, average 2, total 6", or "{ .count = 3, .average = 2, .total = 6 }". */
static bool read_statistic(const char *text, const char *name, int64_t *number)
{
    text = strstr(text, name);
    if (!text)
        return false;
    text += strlen(name);
    text += strspn(text, " =");
    return decimal_parse_fixed(text, strspn(text, "-0123456789"), 0, number);
}

/* The rank is what bpftrace sorts a print by, from the lowest. */
static bool read_value(const char *text, struct map_entry *entry, int64_t *rank)
{
    if (read_statistic(text, "total", &entry->value.digits))
        return read_statistic(text, "count", &entry->progress) &&
               read_statistic(text, "average", rank);
    text += strspn(text, " ");
    if (!decimal_parse(text, strlen(text), LARGEST_SCALE, &entry->value))
        return false;
    *rank = entry->progress = entry->value.digits;
    return true;
}

/* [2, 4)    3 |@@@@   | */
static bool read_bucket(const char *text, int64_t *count)
{
    const char *bar = strstr(text, " |"), *start = text + strcspn(text, ")]");
    if ((*text != '[' && *text != '(') || !bar || start > bar)
        return false;
    start += 1 + strspn(start + 1, " ");
    return start < bar && decimal_parse_fixed(start, (size_t)(bar - start), 0, count);
}

static const char *open_key(const struct reading *reading)
{
    return reading->open.data + strlen(reading->open.data) + 1;
}

static pconv_error *drop_entry(struct reading *reading, bool is_at_end)
{
    struct map *map;
    TRY(bpftrace_dump_map(reading->dump, reading->open.data, &map));
    size_t id = (size_t)(map - reading->dump->maps.items);
    map->is_cut = is_at_end && id == reading->previous_map && !reading->is_interrupted;
    bad_lines_note(&reading->bad, reading->open_at);
    reading->bad.records++;
    reading->place = BETWEEN_ENTRIES;
    return NULL;
}

static pconv_error *keep_entry(struct reading *reading, int64_t rank, bool may_be_cut)
{
    struct map *map;
    struct map_entry *entry = &reading->entry;
    TRY(bpftrace_dump_map(reading->dump, reading->open.data, &map));
    size_t id = (size_t)(map - reading->dump->maps.items);
    bool follows = id == reading->previous_map && !reading->is_interrupted;
    if (may_be_cut && follows && rank < reading->previous_rank)
        return drop_entry(reading, true);
    entry->starts_print = !follows || rank < reading->previous_rank;
    entry->is_in_whole_print = reading->is_at_exit;
    map->is_cut = may_be_cut;
    TRY(pool_intern(&reading->dump->keys, open_key(reading), &entry->key));
    reading->bad.records++;
    reading->previous_map = id;
    reading->previous_rank = rank;
    reading->is_interrupted = false;
    reading->place = BETWEEN_ENTRIES;
    return vec_push(&map->entries, *entry);
}

/* Skips an entry whose value is no number. Only one with a stack is reported as lost. */
static pconv_error *pass_over_entry(struct reading *reading)
{
    reading->place = BETWEEN_ENTRIES;
    if (strchr(open_key(reading), '\n'))
        return drop_entry(reading, false);
    reading->is_interrupted = true;
    return NULL;
}

static pconv_error *end_histogram(struct reading *reading)
{
    if (!reading->buckets)
        return pass_over_entry(reading);
    reading->entry.value.digits = reading->entry.progress;
    return keep_entry(reading, reading->entry.progress, false);
}

static pconv_error *read_key_line(struct reading *reading, const struct line_span *line,
                                  size_t name_length)
{
    struct text *open = &reading->open;
    char *end = name_length || key_line_ends_stack(line->text) ? find_key_end(line) : NULL;
    text_add_bytes(open, "\n", !name_length);
    text_add_bytes(open, line->text, end ? (size_t)(end - line->text) : line->length);
    text_string(open);
    TRY(text_error(open));
    if (name_length)
        open->data[name_length] = '\0';
    if (!end)
        return NULL;
    reading->entry = (struct map_entry){0};
    reading->buckets = 0;
    int64_t rank;
    if (read_value(end + 2, &reading->entry, &rank)) {
        bad_lines_note_if_cut(&reading->bad, line);
        return keep_entry(reading, rank, line->lacks_end);
    }
    if (line->lacks_end)
        return drop_entry(reading, true);
    reading->place = IN_HISTOGRAM;
    return end[2] ? pass_over_entry(reading) : NULL;
}

static void read_other_line(struct reading *reading, const struct line_span *line)
{
    if (line->lacks_end && *line->text == '@' && !strchr(line->text, ':'))
        bad_lines_note_if_cut(&reading->bad, line);
    reading->is_interrupted = true;
}

static pconv_error *read_line(struct reading *reading, const struct line_span *line)
{
    if (!line->length) {
        reading->empty_lines++;
        return NULL;
    }
    bool follows_gap = reading->empty_lines >= 2;
    reading->empty_lines = 0;
    if (starts_with(line->text, "Lost ") && ends_with(line->text, " events")) {
        reading->dump->lost =
            saturating_add(reading->dump->lost, strtoull(line->text + strlen("Lost "), NULL, 10));
        return NULL;
    }
    if (reading->place == IN_HISTOGRAM) {
        int64_t count, *sum = &reading->entry.progress;
        if (read_bucket(line->text, &count)) {
            reading->buckets++;
            reading->bad.is_cut |= line->lacks_end && !ends_with(line->text, "|");
            return __builtin_add_overflow(*sum, count, sum) ? drop_entry(reading, false) : NULL;
        }
        if (*line->text == '[' || *line->text == '(')
            return drop_entry(reading, line->lacks_end);
        TRY(end_histogram(reading));
    }
    size_t name_length = map_name_length(line);
    if (name_length) {
        if (reading->place == IN_KEY)
            TRY(drop_entry(reading, false));
        /* bpftrace prints two line ends when it exits, before it prints the maps. */
        reading->is_at_exit |= follows_gap;
        reading->is_interrupted |= follows_gap;
        reading->place = IN_KEY;
        reading->open.size = 0;
        reading->open_at = line->offset;
    }
    if (reading->place == IN_KEY)
        return read_key_line(reading, line, name_length);
    read_other_line(reading, line);
    return NULL;
}

pconv_error *bpftrace_read_text(struct bpftrace_dump *dump, const pconv_input *input,
                                struct feedback *feedback)
{
    SCOPED(reading_deinit) struct reading reading = {dump, .previous_map = SIZE_MAX};
    SCOPED(line_reader_deinit) struct line_reader lines = {input};
    for (struct line_span line;;) {
        TRY(line_reader_next(&lines, &line));
        if (!line.text)
            break;
        TRY(read_line(&reading, &line));
    }
    if (reading.place == IN_HISTOGRAM && reading.buckets)
        TRY(end_histogram(&reading));
    else if (reading.place != BETWEEN_ENTRIES)
        TRY(drop_entry(&reading, true));
    return bad_lines_report(&reading.bad, input, feedback,
                            "a whole entry of a map with a number for its value");
}

/* "Attaching 2 probes...", or "Attached 2 probes". */
static bool is_greeting(const struct line_span *line)
{
    char text[32] = "";
    memcpy(text, line->text, line->length < sizeof text ? line->length : 0);
    if (!starts_with(text, "Attaching ") && !starts_with(text, "Attached "))
        return false;
    const char *number = strchr(text, ' ') + 1;
    return isdigit((unsigned char)*number) &&
           starts_with(number + strspn(number, "0123456789"), " probe");
}

static bool ends_in_value(const struct line_span *line)
{
    const char *end = find_key_end(line), *line_end = line->text + line->length;
    return end &&
           (end + 3 >= line_end || isdigit((unsigned char)line_end[-1]) || line_end[-1] == '}');
}

bool bpftrace_is_text(const uint8_t *head, size_t size)
{
    struct line_span line;
    bool is_in_key = false;
    for (struct head_lines lines = head_lines_of(head, size); head_lines_next(&lines, &line);) {
        bool opens = map_name_length(&line),
             closes = is_in_key && line.length && strchr(",]) ", *line.text);
        if (is_greeting(&line) || ((opens || closes) && ends_in_value(&line)))
            return true;
        is_in_key |= opens && strchr("[,(=", line.text[line.length - 1]);
    }
    return false;
}
