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
    size_t understood = 0, first_bad = 0;
    for (char *line; (line = line_scanner_next(&scanner));) {
        struct map_record record = {.pid = maps.pid, .saved = saved};
        bool is_code;
        /* smaps is the same, with lines of "Key: value" between. */
        bool is_detail = line[strcspn(line, " :")] == ':';
        if (maps_parse_line(line, &record, &is_code)) {
            understood++;
            TRY(is_code ? history_map(history, &record) : NULL);
        } else if (!first_bad && !is_detail && *scan_blanks(line) && *line != '#') {
            first_bad = scanner.number;
        }
    }
    if (!understood)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: no line is a mapping, as /proc/PID/maps lists them", maps.path);
    return first_bad
               ? feedback_damage(feedback, "%s: line %zu is not a mapping", maps.path, first_bad)
               : NULL;
}
