#include "process/maps.h"

#include "base/file.h"
#include "base/scan.h"
#include "base/wall_time.h"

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

pconv_error *maps_load(struct history *history, struct file_of_pid maps, struct feedback *feedback)
{
    AUTO_FREE struct text content = {0};
    struct line_scanner scanner;
    TRY(file_load(maps.path, &content));
    TRY(line_scanner_init(&scanner, &content));
    int64_t saved = time_saved(maps.path);
    AUTO_FREE VEC(struct maps_line) lines = {0};
    size_t first_bad = 0;
    for (char *line; (line = line_scanner_next(&scanner));) {
        struct maps_line parsed = {.record = {.pid = maps.pid, .saved = saved}};
        /* smaps is the same, with lines of "Key: value" between. */
        bool is_detail = line[strcspn(line, " :")] == ':';
        if (maps_parse_line(line, &parsed.record, &parsed.is_code)) {
            TRY(vec_push(&lines, parsed));
        } else if (!first_bad && !is_detail && *scan_blanks(line) && *line != '#') {
            first_bad = scanner.number;
        }
    }
    for (size_t i = 1; i + 1 < lines.count; i++)
        restore_text(&lines.items[i - 1], &lines.items[i], &lines.items[i + 1]);
    VEC_EACH (line, &lines)
        TRY(line->is_code ? history_map(history, &line->record) : NULL);
    if (!lines.count)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: no line is a mapping, as /proc/PID/maps lists them", maps.path);
    return first_bad
               ? feedback_damage(feedback, "%s: line %zu is not a mapping", maps.path, first_bad)
               : NULL;
}
