#include "common/arguments.h"
#include "common/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct request {
    pconv_options *options;
    pconv_job *job;
    const char **outputs;
    size_t output_count, input_count;
    const char *format;
    bool quiet, verbose, lists_formats;
};

static void take(void *context, const char *name, const char *value);

static const struct flag flags[] = {
    {"output", 'o', "FILE", "write FILE, in the format that its name says; may be repeated"},
    {"to", 't', "FORMAT", "the outputs' format; without -o, write to standard output"},
    {"quiet", 'q', NULL, "print only errors"},
    {"verbose", 'v', NULL, "say where each module's names came from"},
    {"list-formats", 0, NULL, "list the formats, and the endings that select them"},
    {"from", 'f'},
    {"jobs", 'j'},
    {0},
};

static const struct command pconv = {
    .name = "pconv",
    .synopsis =
        "usage: pconv [OPTION]... INPUT... [-o OUTPUT]...\n"
        "Converts profiles and names their frames. Several inputs merge; - is standard input.\n"
        "Without -o or -t, prints the functions with most weight.\n",
    .epilogue = "Example: pconv perf.data -o out.pprof\nThe manual is pconv(1).\n",
    .flags = flags,
    .take = take,
};

static void start_format_line(const char *name, bool reads, bool writes, const char *description)
{
    printf("%-12s %-4s %-5s  %s", name, reads ? "read" : "", writes ? "write" : "", description);
}

static bool is_added(const pconv_options *options, const char *name)
{
    const pconv_format *added;
    for (size_t i = 0; (added = pconv_options_format(options, i)); i++)
        if (strcmp(added->name, name) == 0)
            return true;
    return false;
}

static void list_formats(const pconv_options *options)
{
    const pconv_format *added;
    for (size_t i = 0; (added = pconv_options_format(options, i)); i++) {
        start_format_line(added->name, added->read, added->write, added->description);
        for (size_t j = 0;
             j < sizeof added->suffixes / sizeof *added->suffixes && added->suffixes[j]; j++)
            printf("%s%s", j ? " " : "; ", added->suffixes[j]);
        printf("\n");
    }
    const char *name, *suffix;
    for (size_t i = 0; (name = pconv_format_name(i)); i++) {
        if (is_added(options, name))
            continue;
        unsigned abilities = pconv_format_abilities(name);
        start_format_line(name, abilities & PCONV_FORMAT_READS, abilities & PCONV_FORMAT_WRITES,
                          pconv_format_description(name));
        for (size_t j = 0; (suffix = pconv_format_suffix(name, j)); j++)
            printf("%s%s", j ? " " : "; ", suffix);
        printf("\n");
    }
}

static void take(void *context, const char *name, const char *value)
{
    struct request *request = context;
    if (!name) {
        exit_on_error(&pconv, pconv_job_add_input(request->job, value));
        request->input_count++;
    } else if (strcmp(name, "output") == 0) {
        request->outputs[request->output_count++] = value;
    } else if (strcmp(name, "to") == 0) {
        request->format = value;
    } else if (strcmp(name, "list-formats") == 0) {
        request->lists_formats = true; /* a --plugin may follow */
    } else {
        request->quiet = strcmp(name, "quiet") == 0;
        request->verbose = !request->quiet;
    }
}

static bool writes_to_terminal(const struct request *request)
{
    for (size_t i = 0; i < request->output_count; i++)
        if (strcmp(request->outputs[i], "-") == 0 || strncmp(request->outputs[i], "/dev/", 5) == 0)
            return isatty(STDOUT_FILENO);
    return false;
}

struct watcher {
    struct progress_bar bar;
    bool shares_terminal; /* with an output, which the bar must not run into */
};

static bool watch(void *context, const char *phase, uint64_t done, uint64_t total)
{
    struct watcher *watcher = context;
    if (!watcher->shares_terminal || strcmp(phase, "writing") != 0)
        return progress_bar_update(&watcher->bar, phase, done, total);
    progress_bar_erase(&watcher->bar);
    return true;
}

static int convert(struct request *request)
{
    if (!request->output_count) {
        request->outputs[request->output_count++] = "-";
        request->format = request->format ? request->format : "top";
    }
    for (size_t i = 0; i < request->output_count; i++)
        exit_on_error(&pconv,
                      pconv_job_add_output(request->job, request->outputs[i], request->format));

    struct watcher watcher = {.shares_terminal = writes_to_terminal(request)};
    progress_bar_start(&watcher.bar);
    if (!request->quiet && isatty(STDERR_FILENO))
        pconv_job_on_progress(request->job, watch, &watcher);
    pconv_report *report;
    pconv_error *error = pconv_job_run(request->job, &report);
    progress_bar_erase(&watcher.bar);
    exit_on_error(&pconv, error);
    if (!request->quiet)
        fputs(pconv_report_text(report, request->verbose ? PCONV_DETAIL_FULL : PCONV_DETAIL_BRIEF),
              stderr);
    size_t failures = 0;
    for (const char *failure; (failure = pconv_report_failure(report, failures)); failures++)
        fprintf(stderr, "%s: --fail-if %s\n", pconv.name, failure);
    pconv_report_free(report);
    return failures ? EXIT_RULE_HELD : EXIT_SUCCESS;
}

int main(int count, char **words)
{
    static struct request request;
    request.outputs = calloc((size_t)count + 1, sizeof *request.outputs);
    if (!request.outputs) {
        perror(pconv.name);
        return EXIT_FAILED;
    }
    exit_on_error(&pconv, pconv_options_new(&request.options));
    exit_on_error(&pconv, pconv_job_new(request.options, &request.job));
    parse_arguments(&pconv, count, words, request.options, &request);
    if (request.lists_formats) {
        list_formats(request.options);
        finish(&pconv, EXIT_SUCCESS);
    }
    if (!request.input_count)
        fail_usage(&pconv, "no input was given");
    int status = convert(&request);
    pconv_job_free(request.job);
    pconv_options_free(request.options);
    free(request.outputs);
    return status;
}
