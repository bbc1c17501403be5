/* The road from inputs to outputs. */
#include "base/file.h"
#include "base/sort.h"
#include "pipeline/detect.h"
#include "pipeline/job.h"
#include "pipeline/report.h"
#include "profile/fold.h"
#include "profile/select.h"
#include "profile/tally.h"

#include <unistd.h>

struct conversion {
    const pconv_job *job;
    struct feedback feedback;
    struct supplies supplies;
    struct profile profile;
    VEC(struct output) outputs; /* one for each destination, then the bundle's and the report's */
    pconv_report *report;
};

static void conversion_deinit(struct conversion *conversion)
{
    VEC_EACH (output, &conversion->outputs)
        output_close(output);
    free(conversion->outputs.items);
    pconv_report_free(conversion->report);
    profile_deinit(&conversion->profile);
    supplies_close(&conversion->supplies);
    feedback_deinit(&conversion->feedback);
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first, second;
    bool found = same_text(a, "-") ? fstat(STDIN_FILENO, &first) == 0 : stat(a, &first) == 0;
    return found && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static pconv_error *open_output(struct conversion *conversion, const char *path)
{
    VEC_EACH (input, &conversion->job->inputs)
        if (!same_text(path, "-") && is_same_file(*input, path))
            return error_new(PCONV_ERROR_USAGE, "%s: an input cannot also be an output", path);
    TRY(vec_push(&conversion->outputs, (struct output){0}));
    return output_open(vec_last(&conversion->outputs), path);
}

/* Outputs are opened first, so that a mistake in their names costs no waiting. */
static pconv_error *open_outputs(struct conversion *conversion)
{
    const pconv_job *job = conversion->job;
    VEC_EACH (destination, &job->destinations) {
        TRY(open_output(conversion, destination->path));
        if ((destination->format->is_binary || destination->compression != COMPRESSION_NONE) &&
            isatty(vec_last(&conversion->outputs)->fd))
            return error_new(PCONV_ERROR_USAGE,
                             "%s is binary and will not be written to a terminal; use -o FILE",
                             destination->format->name);
        conversion->profile.keeps_timeline |= destination->format->needs_timeline;
    }
    if (job->options->pack) {
        TRY(open_output(conversion, job->options->pack));
        /* It may hold a kernel's addresses and a JIT's code. */
        if (vec_last(&conversion->outputs)->target)
            fchmod(vec_last(&conversion->outputs)->fd, 0600);
    }
    return job->options->report ? open_output(conversion, job->options->report) : NULL;
}

static pconv_error *read_input(struct conversion *conversion, const char *path)
{
    const pconv_options *options = conversion->job->options;
    SCOPED(input_close) struct input input = {0};
    const struct format *format;
    TRY(input_open(&input, path, &conversion->feedback));
    TRY(detect_input(&input, options->from, &format));

    SCOPED(builder_deinit) struct builder builder;
    builder_init(&builder, &conversion->profile, options, &conversion->feedback,
                 &conversion->supplies, &input);
    TRY(format->read(&builder, &input));
    if (conversion->profile.samples_read == builder.read_before)
        TRY(feedback_damage(&conversion->feedback, "%s: there are no samples in it", input.name));
    return builder_finish(&builder);
}

static pconv_error *mention_main_event(struct conversion *conversion, const struct view *view)
{
    const struct profile *profile = view->profile;
    AUTO_FREE struct text events = {0};
    profile_describe_events(profile, &events);
    return feedback_warn(&conversion->feedback, "showing only %s; --event chooses among %s",
                         profile_text(profile, profile->events.items[view->main_event].name),
                         text_string(&events));
}

static pconv_error *write_output(struct conversion *conversion, const struct view *view,
                                 const struct destination *destination, const struct output *output)
{
    if (destination->format->shows_one_event && profile_sampled_events(view->profile) > 1)
        TRY(mention_main_event(conversion, view));
    struct sink *sink;
    TRY(sink_create(output, destination->compression, settings_threads(view->options),
                    &conversion->feedback, &sink));
    pconv_error *error = destination->format->write(view, sink);
    if (!error)
        error = sink_finish(sink);
    sink_destroy(sink);
    return error;
}

static pconv_error *publish_outputs(struct conversion *conversion)
{
    if (conversion->supplies.pack)
        TRY(bundle_write(conversion->supplies.pack,
                         &conversion->outputs.items[conversion->job->destinations.count]));
    if (conversion->job->options->report) {
        const struct output *output = vec_last(&conversion->outputs);
        const char *json = pconv_report_json(conversion->report);
        TRY(file_write(output->fd, output->name, json, strlen(json)));
    }
    VEC_EACH (output, &conversion->outputs)
        TRY(output_finish(output));
    VEC_EACH (output, &conversion->outputs)
        TRY(output_publish(output));
    return NULL;
}

pconv_error *pconv_job_run(pconv_job *job, pconv_report **report)
{
    const pconv_options *options = job->options;
    if (!job->inputs.count)
        return error_new(PCONV_ERROR_USAGE, "no input was given");
    SCOPED(conversion_deinit)
    struct conversion conversion = {
        .job = job,
        .feedback = {.strict = options->strict, job->on_progress, job->progress_context},
    };
    struct profile *profile = &conversion.profile;
    TRY(open_outputs(&conversion));
    TRY(supplies_open(&conversion.supplies, options, job->cache));

    VEC_EACH (path, &job->inputs)
        TRY(read_input(&conversion, *path));
    if (options->event)
        TRY(profile_keep_event(profile, options->event));
    if (options->fold_runtime)
        TRY(profile_fold_runtime(profile));
    TRY(vec_sort_by_key(&profile->timeline));
    TRY(profile_tally(profile, settings_threads(options)));

    struct view view = {profile, options, profile_main_event(profile)};
    TRY(feedback_progress(&conversion.feedback, "writing", 0, 0));
    for (size_t i = 0; i < job->destinations.count; i++)
        TRY(write_output(&conversion, &view, &job->destinations.items[i],
                         &conversion.outputs.items[i]));
    TRY(report_create(profile, &conversion.feedback, &conversion.report));
    TRY(publish_outputs(&conversion));
    if (report) {
        *report = conversion.report;
        conversion.report = NULL;
    }
    return NULL;
}
