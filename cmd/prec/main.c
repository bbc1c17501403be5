#include "prec/prec.h"

#include "common/user_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_STACK_BYTES 8192

static void take(void *context, const char *name, const char *value);

static const struct flag flags[] = {
    {"output", 'o', "FILE", "a name that pconv writes, or a perf.data; may be repeated"},
    {"event", 'e', "EVENT", "what to sample or count; may be repeated"},
    {"frequency", 'F', "HZ", "samples a second; 999"},
    {"period", 'c', "N", "events between samples"},
    {"call-graph", 0, "auto|fp|dwarf|none",
     "how to find the callers; dwarf,N copies N bytes of the stack"},
    {"off-cpu", 0, NULL, "also record each context switch, with its stack"},
    {"buffer", 0, "KIB", "the size of each CPU's buffer"},
    {"pid", 'p', "PID[,PID]", "watch running processes and their descendants; may be repeated"},
    {"no-children", 0, NULL, "with -p, watch only the processes that are named"},
    {"duration", 0, "SECONDS", "stop after this long"},
    {"no-runtime-setup", 0, NULL, "leave the command's environment as it is"},
    {"count", 0, NULL, "count events, and take no samples"},
    {"json", 0, NULL, "print the counts as JSON, an object a line"},
    {"list", 0, NULL, "list the events that can be opened; with -e, show their attrs"},
    {"quiet", 'q', NULL, "print only errors"},
    {0},
};

static const struct command prec = {
    .name = "prec",
    .synopsis =
        "usage: prec [OPTION]... [-o OUTPUT] -- COMMAND...\n"
        "       prec [OPTION]... [-o OUTPUT] -p PID[,PID]... [-- COMMAND...]\n"
        "       prec --count [--json] [-e EVENT]... [-o OUTPUT] [-p PID] [-- COMMAND...]\n"
        "       prec --list\n"
        "Samples a command or running processes, with their children, or counts their events.\n"
        "With -p, a command is not sampled, and only says when to stop.\n",
    .epilogue = "Example: prec -o out.svg -- ./app\nThe manual is prec(1).\n",
    .flags = flags,
    .library_options = (const char *const[]){"title", "debug-dir", "debuginfod", "fold-runtime",
                                             "show-interpreter", "memory-limit", "cache-dir",
                                             "cache-limit", "no-cache", NULL},
    .take = take,
    .is_wrapper = true,
};

static uint64_t number_of(const char *name, const char *value, uint64_t most)
{
    char *end;
    errno = 0;
    uint64_t number = strtoull(value, &end, 10);
    if (*value < '0' || *value > '9' || *end || errno || !number || number > most)
        fail_usage(&prec, "--%s takes a whole number from 1 up, not '%s'", name, value);
    return number;
}

static void take_call_graph(pconv_sampling *sampling, const char *value)
{
    sampling->call_graph = sampling->stack_bytes = 0;
    if (strcmp(value, "auto") == 0)
        sampling->call_graph = PCONV_CALL_GRAPH_AUTO;
    else if (strcmp(value, "none") == 0)
        sampling->call_graph = PCONV_CALL_GRAPH_NONE;
    else if (strcmp(value, "dwarf") == 0)
        sampling->stack_bytes = DEFAULT_STACK_BYTES;
    else if (strncmp(value, "dwarf,", strlen("dwarf,")) == 0)
        sampling->stack_bytes =
            number_of("call-graph dwarf,N", value + strlen("dwarf,"), INT64_MAX);
    else if (strcmp(value, "fp") != 0)
        fail_usage(&prec, "--call-graph takes auto, fp, dwarf, dwarf,BYTES or none, not '%s'",
                   value);
}

static void take_pids(pconv_processes *processes, const char *value)
{
    char *list = strdup(value), *rest = list;
    int *pids =
        reallocarray((int *)processes->pids, processes->count + strlen(value) + 1, sizeof *pids);
    if (!list || !pids)
        fail(&prec, "out of memory");
    processes->pids = pids;
    while (rest)
        pids[processes->count++] = (int)number_of("pid", strsep(&rest, ","), INT32_MAX);
    free(list);
}

static int64_t milliseconds_of(const char *value)
{
    const double most_seconds = 1e9;
    char *end;
    double seconds = strtod(value, &end);
    if (*end || !(seconds >= 0.001 && seconds <= most_seconds))
        fail_usage(&prec, "--duration takes a number of seconds, such as 10 or 0.5, not '%s'",
                   value);
    return (int64_t)(seconds * 1000);
}

static void take_sampling(pconv_sampling *sampling, const char *name, const char *value)
{
    if (strcmp(name, "frequency") == 0)
        sampling->frequency = number_of(name, value, INT64_MAX);
    else if (strcmp(name, "period") == 0)
        sampling->period = number_of(name, value, INT64_MAX);
    else if (strcmp(name, "buffer") == 0)
        sampling->buffer_bytes = number_of(name, value, UINT32_MAX) << 10;
    else if (strcmp(name, "off-cpu") == 0)
        sampling->off_cpu = true;
    else
        take_call_graph(sampling, value);
}

static void take(void *context, const char *name, const char *value)
{
    struct request *request = context;
    if (!name) {
        request->words[request->word_count++] = (char *)value;
    } else if (strcmp(name, "output") == 0) {
        request->outputs[request->output_count++] = value;
    } else if (strcmp(name, "event") == 0) {
        char *earlier = request->events;
        if (asprintf(&request->events, "%s%s%s", earlier ? earlier : "", earlier ? "," : "",
                     value) < 0)
            fail(&prec, "out of memory");
        request->sampling.events = request->events;
        free(earlier);
    } else if (strcmp(name, "pid") == 0) {
        take_pids(&request->processes, value);
    } else if (strcmp(name, "no-children") == 0) {
        request->processes.without_children = true;
    } else if (strcmp(name, "duration") == 0) {
        request->milliseconds = milliseconds_of(value);
    } else if (strcmp(name, "no-runtime-setup") == 0) {
        request->leaves_runtimes = true;
    } else if (strcmp(name, "count") == 0) {
        request->counts = true;
    } else if (strcmp(name, "json") == 0) {
        request->json = true;
    } else if (strcmp(name, "list") == 0) {
        request->lists = true;
    } else if (strcmp(name, "quiet") == 0) {
        request->quiet = true;
    } else {
        request->samples = true;
        take_sampling(&request->sampling, name, value);
    }
}

static pconv_error *print_event(void *context, const char *name, const struct perf_event_attr *attr)
{
    const struct request *request = context;
    char *description = NULL;
    pconv_error *error = request->events ? pconv_event_describe(attr, &description) : NULL;
    printf("%s%s%s\n", name, description ? "  " : "", description ? description : "");
    free(description);
    return error;
}

/*
 * Fills closed standard descriptors, or messages would go to the next file that is opened. The
 * command still finds them closed.
 */
static void occupy_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
}

int main(int word_count, char **words)
{
    occupy_closed_streams();
    static struct request request = {
        &prec,
        .sampling = {sizeof(pconv_sampling), .call_graph = PCONV_CALL_GRAPH_AUTO, .python = true},
        .processes.size = sizeof(pconv_processes)};
    request.outputs = calloc((size_t)word_count, sizeof *request.outputs);
    request.words = calloc((size_t)word_count, sizeof *request.words);
    if (!request.outputs || !request.words)
        fail(&prec, "out of memory");
    request.options = options_with_user_cache(&prec);
    parse_arguments(&prec, word_count, words, request.options, &request);
    if (request.lists) {
        exit_on_error(&prec, request.events
                                 ? pconv_events_parse(request.events, print_event, &request)
                                 : pconv_events_list(print_event, &request));
        finish(&prec, EXIT_SUCCESS);
    }
    if (!request.processes.count && !request.word_count)
        fail_usage(&prec, "give a command or -p PID");
    if (request.processes.without_children && !request.processes.count)
        fail_usage(&prec, "--no-children goes with -p");
    if (request.counts && (request.samples || request.output_count > 1))
        fail_usage(&prec, "--count takes no samples, and has one output");
    if (request.json && !request.counts)
        fail_usage(&prec, "--json goes with --count");
    return request.counts ? count(&request) : record(&request);
}
