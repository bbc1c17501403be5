/* Recording, and converting the recording. */
#include "common/endings.h"
#include "prec/subject.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct plan {
    pconv_job *job;    /* NULL if no output is converted */
    const char *raw;   /* the perf.data */
    bool is_temporary; /* none was asked for */
};

static struct plan plan;

/* Beside the output, which also shows in time that its folder can be written. */
static void claim_temporary(const struct request *request, const char *output)
{
    char *path;
    if (asprintf(&path, "%s.XXXXXX.data", output) < 0)
        fail(request->command, "out of memory");
    int fd = mkstemps(path, strlen(".data"));
    if (fd < 0)
        fail(request->command, "%s: cannot create: %s", output, strerror(errno));
    close(fd);
    plan.raw = path;
    plan.is_temporary = true;
    endings_remove_too(path);
}

static void make_plan(const struct request *request)
{
    const char *converted = NULL;
    exit_on_error(request->command, pconv_job_new(request->options, &plan.job));
    for (size_t i = 0; i < request->output_count; i++) {
        pconv_error *no_format = pconv_job_add_output(plan.job, request->outputs[i], NULL);
        if (no_format && plan.raw)
            fail_usage(request->command, "%s and %s would both be a perf.data", plan.raw,
                       request->outputs[i]);
        if (!no_format)
            exit_on_error(request->command, pconv_check_output(request->outputs[i]));
        *(no_format ? &plan.raw : &converted) = request->outputs[i];
        pconv_error_free(no_format);
    }
    struct stat status;
    if (converted && plan.raw &&
        (strcmp(plan.raw, "-") == 0 || (stat(plan.raw, &status) == 0 && !S_ISREG(status.st_mode))))
        fail_usage(request->command, "%s cannot be read back for converting", plan.raw);
    if (!converted) {
        pconv_job_free(plan.job);
        plan = (struct plan){.raw = plan.raw ? plan.raw : "perf.data"};
    } else if (!plan.raw) {
        claim_temporary(request, converted);
    }
}

static void convert(const struct request *request)
{
    pconv_report *report = NULL;
    pconv_error *error = pconv_options_set(request->options, "off-cpu",
                                           request->sampling.off_cpu ? "true" : "false");
    error = error ? error : pconv_job_add_input(plan.job, plan.raw);
    error = error ? error : pconv_job_run(plan.job, &report);
    if (error) {
        endings_remove_too(NULL);
        fprintf(stderr, "%s: the recording is kept in %s\n", request->command->name, plan.raw);
    }
    exit_on_error(request->command, error);
    if (!request->quiet)
        fputs(pconv_report_text(report, PCONV_DETAIL_BRIEF), stderr);
    pconv_report_free(report);
}

static void summarize(const pconv_recorder *recorder)
{
    if (pconv_recorder_lost(recorder))
        fprintf(stderr,
                "warning: %" PRIu64
                " samples or other records were lost; sample less often, or raise --buffer\n",
                pconv_recorder_lost(recorder));
    if (!plan.is_temporary)
        fprintf(stderr, "%" PRIu64 " samples in %s\n", pconv_recorder_samples(recorder), plan.raw);
}

int record(const struct request *request)
{
    struct subject subject;
    subject_prepare(&subject, request);
    make_plan(request); /* only now, so that no signal can leave its temporary file */
    pconv_recorder *recorder;
    exit_on_error(request->command, pconv_recorder_open(&request->sampling, subject.scope,
                                                        subject.pid, plan.raw, &recorder));
    const char *warning;
    for (size_t i = 0; !request->quiet && (warning = pconv_recorder_warning(recorder, i)); i++)
        fprintf(stderr, "warning: %s\n", warning);
    bool has_started = subject_release(&subject);
    pconv_error *error = NULL;
    while (has_started && !error && subject_goes_on(&subject, 0))
        error = pconv_recorder_collect(recorder, PATIENCE_MILLISECONDS);
    if (has_started && !error)
        error = pconv_recorder_finish(recorder);
    if (has_started && !error && !request->quiet)
        summarize(recorder);
    pconv_recorder_free(recorder);
    /* Some runtimes write their perf maps as they exit. */
    int status = subject_finish(&subject);
    exit_on_error(request->command, error);
    if (has_started && plan.job)
        convert(request);
    pconv_job_free(plan.job);
    return status;
}
