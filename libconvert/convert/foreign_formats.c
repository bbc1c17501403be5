#include "convert/foreign_formats.h"

#include "base/scan.h"
#include "io/json_head.h"
#include "io/lines.h"

#include <fnmatch.h>

#define LINES_LOOKED_AT 400
#define LENGTH_LOOKED_AT 160

/* A marshalled dictionary whose first key is a tuple of three. The top bit marks a shared value. */
static bool is_pstats(const uint8_t *head, size_t size)
{
    return size > 3 && (head[0] & 0x7f) == '{' && (head[1] & 0x7f) == ')' && head[2] == 3;
}

static bool has_wide_characters(const uint8_t *head, size_t size, size_t zero_at)
{
    const size_t looked_at = 12;
    for (size_t i = 0; i < looked_at; i++)
        if (i >= size || (head[i] == 0) != (i % 2 == zero_at))
            return false;
    return true;
}

static bool is_utf16_le(const uint8_t *head, size_t size)
{
    return has_wide_characters(head, size, 1);
}

static bool is_utf16_be(const uint8_t *head, size_t size)
{
    return has_wide_characters(head, size, 0);
}

#define BY_PPROF "convert it with `pprof -proto PROGRAM FILE > out.pb.gz`"
#define GIVE_JFR "give pconv the .jfr file"
#define GIVE_RECORDING "give pconv the perf.data file"
#define GIVE_SOURCE "give pconv the profile that it was made from"
#define NO_STACKS "it holds calls but no whole stacks; "

static const struct foreign_format formats[] = {
    {"the text of `jfr print`", GIVE_JFR, true, .lines = {"[a-z]*.[A-Z]* {", "  startTime = *"}},
    {"the JSON of `jfr print`", GIVE_JFR, true, .keys = {"recording", "events"}},
    {"the XML of `jfr print`", GIVE_JFR, true, .lines = {"<recording xmlns*", "*<event type=*"}},
    {"a Firefox Profiler profile in JsonSlabs", "save it as JSON", true,
     .start = "\xdc\xdf"
              "JSLB"},
    {"a symbolized profile of gperftools or jemalloc",
     "convert it with `google-pprof --collapsed FILE`", true, .start = "--- symbol\n"},
    {"a Java profile in pprof's old text form", BY_PPROF, true,
     .lines = {"--- *z * ---", "format = java"}},
    {"a list of threads in pprof's old text form", BY_PPROF, true,
     .lines = {"--- Thread * stack: ---"}},
    {"a Go execution trace", "convert it with `go tool trace -pprof=sched FILE > out.pb.gz`", true,
     .start = "go 1.", .lines = {"go 1.* trace"}},
    {"a massif profile", "view it with ms_print", true, .lines = {"time_unit: *", "snapshot=0"}},
    {"a cachegrind profile", "it holds no stacks; view it with cg_annotate", true,
     .start = "desc: ", .lines = {"cmd: *", "events: Ir*"}},
    {"a cachegrind profile", "it holds no stacks; view it with cg_annotate", true,
     .start = "cmd: ", .lines = {"events: Ir*"}},
    {"a callgrind profile", NO_STACKS "view it with callgrind_annotate or KCachegrind", true,
     .start = "# callgrind format"},
    {"a callgrind profile", NO_STACKS "view it with callgrind_annotate or KCachegrind", true,
     .lines = {"events: *", "f[ln]=*"}},
    {"a DHAT profile", "view it with Valgrind's dh_view.html", true, .keys = {"dhatFileVersion"}},
    {"heaptrack's data", "convert it with `heaptrack_print -F out.folded FILE`", true,
     .start = "v ", .lines = {"v +([0-9a-f]) [0-9]", "[XI] *"}},
    {"a gprof profile", NO_STACKS "view it with gprof", true, .start = "gmon\1"},
    {"a profile of Python's cProfile", NO_STACKS "view it with `python -m pstats`", true,
     .fits = is_pstats},
    {"a simpleperf trace", GIVE_RECORDING, true, .start = "SIMPLEPERF"},
    {"a .NET trace", "convert it with `dotnet-trace convert --format Speedscope FILE`", true,
     .start = "Nettrace"},
    {"V8's log", "record with `node --cpu-prof`", true, .start = "v8-version,"},
    {"a V8 heap snapshot", "view it in Chrome's DevTools", true,
     .keys = {"snapshot", "node_fields"}},
    {"a V8 heap profile", "view it in Chrome's DevTools", true, .keys = {"head", "selfSize"}},
    {"the JSON of `perf data convert`", GIVE_RECORDING, true, .keys = {"linux-perf-json-version"}},
    {"the output of macOS's sample", "convert it with FlameGraph's stackcollapse-sample.awk", true,
     .start = "Analysis of sampling "},

    {"a Java thread dump", "convert it with FlameGraph's stackcollapse-jstack.pl",
     .lines = {"Full thread dump *:"}},
    {"the text of `perf report`", GIVE_RECORDING, .lines = {"# *( )@(Overhead|Children)  *"}},
    {"the text of `perf report -D`", GIVE_RECORDING, .lines = {". ... raw event: size *"}},
    {"the text of `perf stat`", "it holds no stacks; record with prec or `perf record -g`",
     .lines = {" Performance counter stats for *"}},
    {"ftrace's text", NULL, .start = "# tracer: "},
    {"gprof's report", NULL, .lines = {"Flat profile:", "*cumulative *self*"}},
    {"gprof's report", NULL, .lines = {"granularity: each sample hit *"}},
    {"cProfile's report", NULL, .lines = {"*ncalls  tottime  percall  cumtime *"}},
    {"the summary of `strace -c`", NULL, .lines = {"% time *seconds *usecs/call *"}},
    {"a report of pprof", GIVE_SOURCE, .lines = {"Showing nodes accounting for *"}},
    {"a report of pprof", GIVE_SOURCE, .lines = {"-----------+----*", "Type: *"}},
    {"a report of pprof", GIVE_SOURCE, .start = "Total: ", .lines = {"*[0-9]% *[0-9]% *[0-9]% *"}},
    {"a report of pprof", GIVE_SOURCE, .lines = {"PeriodType: *", "Samples:"}},
    {"UTF-16 text without a byte order mark", "convert it with `iconv -f UTF-16LE -t UTF-8`",
     .fits = is_utf16_le},
    {"UTF-16 text without a byte order mark", "convert it with `iconv -f UTF-16BE -t UTF-8`",
     .fits = is_utf16_be},
};

static bool has_line(const uint8_t *head, size_t size, const char *pattern)
{
    struct head_lines lines = head_lines_of(head, size);
    struct line_span line;
    for (size_t i = 0; i < LINES_LOOKED_AT && head_lines_next(&lines, &line); i++) {
        char start[LENGTH_LOOKED_AT + 1];
        *(char *)mempcpy(start, line.text, MIN(line.length, LENGTH_LOOKED_AT)) = '\0';
        /* A collapsed stack can hold any name, and none of these lines has a semicolon. */
        if (!strchr(start, ';') && fnmatch(pattern, start, FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

static bool is_of(const struct foreign_format *format, const struct text *head, bool is_binary)
{
    const uint8_t *bytes = (const uint8_t *)head->data;
    if (format->start && !bytes_start_with(bytes, head->size, format->start))
        return false;
    if (is_binary && !format->start && !format->fits)
        return false;
    for (size_t i = 0; i < COUNT_OF(format->lines) && format->lines[i]; i++)
        if (!has_line(bytes, head->size, format->lines[i]))
            return false;
    /* Deeper keys may be a user's labels in a format that is read. */
    if (format->keys[0] && !json_head_has_outer_key(bytes, head->size, format->keys[0]))
        return false;
    if (format->keys[1] && !json_head_has_key(bytes, head->size, format->keys[1]))
        return false;
    return !format->fits || format->fits(bytes, head->size);
}

const struct foreign_format *foreign_format_of(const struct text *head)
{
    bool is_binary = memchr(head->data, '\0', head->size);
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (is_of(&formats[i], head, is_binary))
            return &formats[i];
    return NULL;
}
