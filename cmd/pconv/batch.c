/* What --out-dir and --batch print. */
#include "common/endings.h"
#include "common/progress.h"
#include "pconv/request.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct listener {
    const struct request *request;
    struct progress_bar bar;
    bool shows_bar, rule_held;
    uint64_t counts[PCONV_RESULT_NO_PROFILE + 1];
};

static void say(struct listener *listener, const char *input, const char *before, const char *line,
                size_t length)
{
    progress_bar_erase(&listener->bar);
    /* Make an error of the file's name, which escapes any control characters in it. */
    pconv_error *name = pconv_error_new(PCONV_ERROR_INPUT, input);
    fprintf(stderr, "%s: %s%.*s\n", pconv_error_get_message(name), before, (int)length, line);
    pconv_error_free(name);
}

static void describe(struct listener *listener, const pconv_outcome *outcome)
{
    const struct request *request = listener->request;
    if (outcome->error) {
        const char *message = pconv_error_get_message(outcome->error);
        bool names_input = strncmp(message, outcome->input, strlen(outcome->input)) == 0;
        say(listener, names_input ? request->command->name : outcome->input, "", message,
            strlen(message));
    }
    if (request->verbose && !outcome->error && !outcome->report)
        say(listener, outcome->input,
            outcome->result == PCONV_RESULT_UP_TO_DATE ? "up to date" : "not a profile", "", 0);
    if (!outcome->report)
        return;
    const char *line = pconv_report_text(outcome->report, PCONV_DETAIL_BRIEF);
    for (size_t length; !request->quiet && *line; line += length + (line[length] == '\n')) {
        length = strcspn(line, "\n");
        if (request->verbose || strncmp(line, "warning: ", strlen("warning: ")) == 0)
            say(listener, outcome->input, "", line, length);
    }
    for (size_t i = 0; (line = pconv_report_failure(outcome->report, i)); i++)
        say(listener, outcome->input, "--fail-if ", line, strlen(line));
}

static pconv_error *hear(void *context, const pconv_outcome *outcome)
{
    struct listener *listener = context;
    if (outcome->error)
        endings_yield();
    listener->counts[outcome->result]++;
    listener->rule_held |= outcome->report && pconv_report_failure(outcome->report, 0);
    if (!outcome->answer)
        describe(listener, outcome);
    else if (fputs(outcome->answer, stdout) < 0 || fflush(stdout) != 0)
        finish(listener->request->command, EXIT_FAILED);
    if (listener->shows_bar)
        progress_bar_update(&listener->bar, "converting", outcome->done, outcome->total);
    return NULL;
}

static pconv_error *serve(const struct request *request, struct listener *listener)
{
    if (request->out_dir || request->input_count || request->output_count)
        fail_usage(request->command, "--batch takes its inputs and outputs from its jobs");
    int fd = strcmp(request->batch, "-") == 0 ? STDIN_FILENO
                                              : open(request->batch, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fail(request->command, "%s: cannot open: %s", request->batch, strerror(errno));
    listener->shows_bar &= !isatty(STDOUT_FILENO);
    return pconv_batch_serve(request->options, NULL, fd, request->format, hear, listener);
}

static pconv_error *convert_each(const struct request *request, struct listener *listener)
{
    if (request->output_count)
        fail_usage(request->command, "--out-dir names the outputs itself, so it takes no -o");
    return pconv_batch_convert(request->options, NULL, request->inputs, request->input_count,
                               request->out_dir, request->format, hear, listener);
}

int run_batch(const struct request *request)
{
    struct listener listener = {request, .shows_bar = !request->quiet && isatty(STDERR_FILENO)};
    progress_bar_start(&listener.bar);
    pconv_error *error = (request->batch ? serve : convert_each)(request, &listener);
    progress_bar_erase(&listener.bar);
    exit_on_error(request->command, error);

    const uint64_t *counts = listener.counts;
    if (!request->quiet && request->out_dir) {
        fprintf(stderr, "%" PRIu64 " converted, %" PRIu64 " up to date, %" PRIu64 " failed",
                counts[PCONV_RESULT_CONVERTED], counts[PCONV_RESULT_UP_TO_DATE],
                counts[PCONV_RESULT_FAILED]);
        if (counts[PCONV_RESULT_NO_PROFILE])
            fprintf(stderr, "; files that are not profiles, which -v lists: %" PRIu64,
                    counts[PCONV_RESULT_NO_PROFILE]);
        fputc('\n', stderr);
    }
    if (request->out_dir && !counts[PCONV_RESULT_CONVERTED] && !counts[PCONV_RESULT_UP_TO_DATE] &&
        !counts[PCONV_RESULT_FAILED]) {
        fprintf(stderr, "%s: there is no profile among the inputs\n", request->command->name);
        return EXIT_FAILED;
    }
    return counts[PCONV_RESULT_FAILED] ? EXIT_FAILED
           : listener.rule_held        ? EXIT_RULE_HELD
                                       : EXIT_SUCCESS;
}
