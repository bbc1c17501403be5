/* One conversion, and what it prints. */
#include "common/progress.h"
#include "pconv/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool writes_to_terminal(const struct request *request)
{
    for (size_t i = 0; i < request->output_count; i++)
        if (strcmp(request->outputs[i], "-") == 0 || strncmp(request->outputs[i], "/dev/", 5) == 0)
            return isatty(STDOUT_FILENO);
    return false;
}

struct watcher {
    struct progress_bar bar;
    bool shares_terminal; /* an output goes to the terminal too, so draw no bar */
};

static bool watch(void *context, const char *phase, uint64_t done, uint64_t total)
{
    struct watcher *watcher = context;
    if (!watcher->shares_terminal || strcmp(phase, "writing") != 0)
        return progress_bar_update(&watcher->bar, phase, done, total);
    progress_bar_erase(&watcher->bar);
    return true;
}

int run_one(struct request *request)
{
    pconv_job *job;
    exit_on_error(request->command, pconv_job_new(request->options, &job));
    /* It lives until the process ends, which frees it faster than we could. */
    static pconv_cache *cache;
    exit_on_error(request->command, pconv_cache_new(0, &cache));
    pconv_job_set_cache(job, cache);
    for (size_t i = 0; i < request->input_count; i++)
        exit_on_error(request->command, pconv_job_add_input(job, request->inputs[i]));
    if (!request->output_count) {
        request->outputs[request->output_count++] = "-";
        request->format = request->format ? request->format : "top";
    }
    for (size_t i = 0; i < request->output_count; i++)
        exit_on_error(request->command,
                      pconv_job_add_output(job, request->outputs[i], request->format));

    struct watcher watcher = {.shares_terminal = writes_to_terminal(request)};
    progress_bar_start(&watcher.bar);
    if (!request->quiet && isatty(STDERR_FILENO))
        pconv_job_on_progress(job, watch, &watcher);
    pconv_report *report;
    pconv_error *error = pconv_job_run(job, &report);
    pconv_job_free(job);
    progress_bar_erase(&watcher.bar);
    exit_on_error(request->command, error);
    if (!request->quiet)
        fputs(pconv_report_text(report, request->verbose ? PCONV_DETAIL_FULL : PCONV_DETAIL_BRIEF),
              stderr);
    size_t failures = 0;
    for (const char *failure; (failure = pconv_report_failure(report, failures)); failures++)
        fprintf(stderr, "%s: --fail-if %s\n", request->command->name, failure);
    pconv_report_free(report);
    return failures ? EXIT_RULE_HELD : EXIT_SUCCESS;
}
