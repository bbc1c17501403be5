#include "process/maps.h"

#include "base/scan.h"
#include "base/wall_time.h"
#include "io/file.h"
#include "io/lines.h"
#include "io/recode.h"

#include <inttypes.h>

struct file_of_pid file_of_pid_parse(const char *value)
{
    size_t digits = strspn(value, "0123456789");
    if (!digits || digits > 9 || value[digits] != ':')
        return (struct file_of_pid){ANY_PID, value};
    return (struct file_of_pid){(int32_t)strtol(value, NULL, 10), value + digits + 1};
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH */
bool maps_parse_line(char *at, struct map_record *record, bool *is_code)
{
    uint64_t end, major, minor;
    at = scan_blanks(at);
    if (!scan_hex(&at, &record->start) || *at++ != '-' || !scan_hex(&at, &end) ||
        end < record->start)
        return false;
    record->size = end - record->start;
    at = scan_blanks(at);
    if (strspn(at, "rwxsp-") != 4)
        return false;
    *is_code = at[2] == 'x';
    at = scan_blanks(at + 4);
    if (!scan_hex(&at, &record->offset))
        return false;
    at = scan_blanks(at);
    if (!scan_hex(&at, &major) || *at++ != ':' || !scan_hex(&at, &minor))
        return false;
    record->device = major << 32 | minor;
    record->inode = strtoull(at, &at, 10);
    at = scan_blanks(at);
    record->path = *at ? at : "//anon";
    return true;
}

struct maps_line {
    struct map_record record;
    bool is_code;
};

static bool is_just_before(const struct maps_line *first, const struct maps_line *second)
{
    return first->record.start + first->record.size == second->record.start;
}

/*
 * A process that has copied all its text onto other pages maps no code of the file any more. The
 * copy then exactly fills the gap between the file's headers and its constants.
 */
static void restore_text(const struct maps_line *before, struct maps_line *line,
                         const struct maps_line *after)
{
    const struct map_record *low = &before->record, *high = &after->record;
    if (!line->is_code || line->record.inode == low->inode || before->is_code || after->is_code ||
        !is_just_before(before, line) || !is_just_before(line, after) || !low->inode ||
        low->inode != high->inode || low->device != high->device ||
        high->start - low->start != high->offset - low->offset)
        return;
    struct map_record text = *low;
    text.start = line->record.start;
    text.size = line->record.size;
    text.offset = low->offset + low->size;
    line->record = text;
}

/* The files of /proc have no size, and their times say nothing of their content. */
static int64_t time_saved(const char *path)
{
    struct stat status;
    bool is_saved = stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
    return is_saved ? nanoseconds_of(status.st_mtim) : 0;
}

typedef VEC(struct maps_line) maps_lines;

static pconv_error *parse_lines(const struct text *content, struct file_of_pid maps,
                                struct feedback *feedback, maps_lines *lines)
{
    struct line_reader reader = line_reader_over(content);
    struct bad_lines bad = {0};
    int64_t saved = time_saved(maps.path);
    for (struct line_span line; line_reader_take(&reader, &line);) {
        struct maps_line parsed = {.record = {.pid = maps.pid, .saved = saved}};
        /* smaps is the same, with lines of "Key: value" between. */
        bool is_detail = line.text[strcspn(line.text, " :")] == ':';
        if (maps_parse_line(line.text, &parsed.record, &parsed.is_code)) {
            TRY(vec_push(lines, parsed));
            bad_lines_note_if_cut(&bad, &line);
        } else if (!is_detail && line.length && *line.text != '#') {
            bad_lines_note(&bad, reader.number);
        }
    }
    if (!lines->count)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: no line is a mapping, as /proc/PID/maps lists them", maps.path);
    if (is_too_much_unread(bad.count, bad.count + lines->count))
        return error_new(PCONV_ERROR_INPUT,
                         "%s: too much of it cannot be read: %" PRIu64
                         " lines are not mappings; the first is line %" PRIu64,
                         maps.path, bad.count, bad.first);
    if (bad.count)
        TRY(feedback_damage(feedback, "%s: line %" PRIu64 " is not a mapping", maps.path,
                            bad.first));
    return bad.is_cut ? cut_line_report(maps.path, feedback) : NULL;
}

static pconv_error *add_code(struct history *history, maps_lines *lines)
{
    for (size_t i = 1; i + 1 < lines->count; i++)
        restore_text(&lines->items[i - 1], &lines->items[i], &lines->items[i + 1]);
    VEC_EACH (line, lines)
        if (line->is_code)
            TRY(history_map(history, &line->record));
    return NULL;
}

pconv_error *maps_add_text(struct history *history, struct text *content, int64_t saved)
{
    AUTO_FREE maps_lines lines = {0};
    text_string(content);
    TRY(text_error(content));
    struct line_reader reader = line_reader_over(content);
    for (struct line_span line; line_reader_take(&reader, &line) && !line.lacks_end;) {
        struct maps_line parsed = {.record = {.pid = ANY_PID, .saved = saved}};
        if (maps_parse_line(line.text, &parsed.record, &parsed.is_code))
            TRY(vec_push(&lines, parsed));
    }
    return add_code(history, &lines);
}

pconv_error *maps_load(struct history *history, struct file_of_pid maps, struct feedback *feedback)
{
    AUTO_FREE struct text content = {0};
    AUTO_FREE maps_lines lines = {0};
    TRY(file_load(maps.path, &content));
    TRY(text_recode(&content, NULL));
    TRY(parse_lines(&content, maps, feedback, &lines));
    return add_code(history, &lines);
}
