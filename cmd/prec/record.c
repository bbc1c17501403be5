/* Recording, and converting the recording. */
#include "common/endings.h"
#include "prec/litter.h"
#include "prec/running.h"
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
    bool is_temporary; /* no perf.data was asked for, so it is deleted afterwards */
};

static struct plan plan;

/*
 * Puts the temporary recording beside the output, which also checks early that the folder is
 * writable.
 */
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

static void keep_recording(const struct request *request)
{
    endings_remove_too(NULL);
    fprintf(stderr, "%s: the recording is kept in %s\n", request->command->name, plan.raw);
}

static void convert(const struct request *request)
{
    pconv_report *report = NULL;
    pconv_error *error = pconv_options_set(request->options, "off-cpu",
                                           request->sampling.off_cpu ? "true" : "false");
    error = error ? error : pconv_job_add_input(plan.job, plan.raw);
    error = error ? error : pconv_job_run(plan.job, &report);
    if (error)
        keep_recording(request);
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

/* Says what went wrong, if anything did, and returns whether it did. */
static bool complain(const struct request *request, pconv_error *error, const char *consequence)
{
    if (!error)
        return false;
    fprintf(stderr, "%s: %s%s\n", request->command->name, pconv_error_get_message(error),
            consequence);
    pconv_error_free(error);
    return true;
}

enum ending {
    ENDED_WHOLE,
    ENDED_EARLY, /* with the samples up to then in the file */
    ENDED_BADLY, /* as the file was being finished */
};

struct session {
    const struct request *request;
    struct setup setup;
    struct subject subject;
    struct jvms jvms;
    pconv_recorder *recorder;
    size_t warnings_told;
};

static void tell_warnings(struct session *session)
{
    for (const char *warning;
         !session->request->quiet &&
         (warning = pconv_recorder_warning(session->recorder, session->warnings_told));
         session->warnings_told++)
        fprintf(stderr, "warning: %s\n", warning);
}

static void open_recorder(struct session *session)
{
    const struct request *request = session->request;
    exit_on_error(request->command,
                  request->processes.count
                      ? pconv_recorder_attach(&request->sampling, &request->processes, plan.raw,
                                              &session->recorder)
                      : pconv_recorder_open(&request->sampling, PCONV_SCOPE_COMMAND,
                                            session->subject.command, plan.raw,
                                            &session->recorder));
    tell_warnings(session);
    if (!request->quiet)
        running_advise(request, session->recorder);
}

/* A JVM writes its perf map as it exits, or else on request. */
static void await_names(struct session *session)
{
    subject_interrupt(&session->subject);
    if (!session->request->leaves_runtimes)
        jvms_ask(&session->jvms, session->request, session->recorder);
    jvms_await(&session->jvms, session->request);
}

static enum ending collect(struct session *session)
{
    const struct request *request = session->request;
    pconv_recorder *recorder = session->recorder;
    /* Only now, so that a command that cannot be run moves no earlier recording. */
    complain(request, pconv_recorder_publish(recorder), "; trying again at the end");
    /* At the start too, since the JVM may be gone by the end. */
    if (!request->leaves_runtimes)
        jvms_ask(&session->jvms, request, recorder);
    pconv_error *error = NULL;
    while (!error && subject_goes_on(&session->subject, 0))
        error = pconv_recorder_collect(recorder, subject_patience(&session->subject));
    bool is_cut =
        complain(request, error,
                 "; recording stops, the samples so far are kept, and the command runs on") ||
        complain(request, pconv_recorder_stop(recorder), "; the samples so far are kept");
    if (!error)
        await_names(session);
    if (complain(request, pconv_recorder_finish(recorder), ""))
        return ENDED_BADLY;
    tell_warnings(session);
    if (!request->quiet)
        summarize(recorder);
    return is_cut ? ENDED_EARLY : ENDED_WHOLE;
}

int record(const struct request *request)
{
    static struct session session;
    struct subject *subject = &session.subject;
    session.request = request;
    if (!request->processes.count && !request->leaves_runtimes)
        setup_prepare(&session.setup, request);
    subject_prepare(subject, request, &session.setup);
    make_plan(request); /* only now, so that no signal can leave its temporary file */
    open_recorder(&session);
    bool sets_up_python = !pconv_recorder_reads_python(session.recorder);
    if (sets_up_python)
        setup_add_python(&session.setup, request);
    if (!request->quiet)
        setup_report(&session.setup, request);
    bool has_started = subject_release(subject, sets_up_python);
    enum ending ending = has_started ? collect(&session) : ENDED_WHOLE;
    if (pconv_recorder_has_enclosed(session.recorder)) {
        litter_remove(&session.setup, session.recorder, !plan.is_temporary);
        if (plan.is_temporary)
            jvms_remove_maps(&session.jvms, session.recorder);
    }
    pconv_recorder_free(session.recorder);
    if (ending == ENDED_BADLY && plan.is_temporary)
        keep_recording(request);
    /* A failure of prec's is no reason to end the command. */
    while (subject->status < 0 && subject_goes_on(subject, subject_patience(subject)))
        continue;
    int status = subject_finish(subject);
    if (has_started && plan.job && ending != ENDED_BADLY)
        convert(request);
    pconv_job_free(plan.job);
    return ending == ENDED_WHOLE ? status : EXIT_WRAPPER_FAILED;
}
