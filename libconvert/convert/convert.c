/* Runs a job: opens the outputs, reads the inputs, symbolizes, transforms and writes. */
#include "convert/bases.h"
#include "convert/checked_read.h"
#include "convert/conversion.h"
#include "convert/detect.h"
#include "convert/outputs.h"
#include "convert/report.h"
#include "convert/split.h"
#include "model/stack_limits.h"

struct side_outputs {
    const struct output *bundle, *report;
};

/* Outputs are opened first, so that a bad name is reported before the slow work. */
static pconv_error *open_outputs(const pconv_job *job, struct outputs *outputs,
                                 struct side_outputs *side)
{
    const pconv_options *options = job->options;
    VEC_EACH (destination, &job->destinations)
        TRY(options->split_by ? split_check(destination) : outputs_add(outputs, destination, job));
    if (options->symbols.pack) {
        TRY(outputs_add(outputs,
                        &(struct destination){BY_PATH, options->symbols.pack, .role = ROLE_BUNDLE},
                        job));
        side->bundle = outputs_last(outputs);
    }
    if (options->report) {
        TRY(outputs_add(outputs,
                        &(struct destination){BY_PATH, options->report, .role = ROLE_REPORT}, job));
        side->report = outputs_last(outputs);
    }
    return outputs_check_distinct(outputs);
}

/* The builder does not know which file it is fed from, so add the name to its errors. */
static pconv_error *name_input(pconv_error *error, const char *name)
{
    if (!error || pconv_error_get_code(error) != PCONV_ERROR_INPUT ||
        strstr(pconv_error_get_message(error), name))
        return error;
    pconv_error *named =
        error_new(PCONV_ERROR_INPUT, "%s: %s", name, pconv_error_get_message(error));
    pconv_error_free(error);
    return named;
}

static pconv_error *read_input(struct conversion *conversion, const pconv_job *job,
                               const struct job_input *given, int32_t run)
{
    SCOPED(input_close) pconv_input input = {0};
    struct detection detection = {0};
    TRY(job_input_open(job, given, &input, &conversion->feedback));
    pconv_error *unread = detect_input(conversion->options, &input, &detection);
    if (given->is_no_profile)
        *given->is_no_profile = detection.is_no_profile;
    TRY(unread);
    const pconv_format *format = detection.format;
    input.format_context = format->context;

    SCOPED(builder_deinit) pconv_builder builder;
    TRY(conversion_start_builder(conversion, &builder, &input, run));
    TRY(name_input(read_checked(format, &builder, &input), input.name));
    return builder_finish(&builder);
}

/* In a comparison each input is a run of its own. */
static pconv_error *read_inputs(struct conversion *conversion, const pconv_job *job)
{
    const string_list *bases = &job->bases;
    for (size_t i = 0; i < job->inputs.count; i++)
        TRY(read_input(conversion, job, &job->inputs.items[i], bases->count ? (int32_t)i + 1 : 0));
    for (size_t i = 0; i < bases->count; i++)
        TRY(read_input(conversion, job, &(struct job_input){BY_PATH, bases->items[i]},
                       -1 - (int32_t)i));
    return NULL;
}

static pconv_error *find_bases(pconv_job *job, struct feedback *feedback)
{
    string_list_deinit(&job->bases);
    job->bases = (string_list){0};
    TRY(bases_find(job->options, feedback, &job->bases));
    VEC_EACH (input, &job->inputs)
        if (input->way == BY_PATH)
            TRY(bases_refuse_input(job->options, &job->bases, input->name));
    return NULL;
}

static pconv_error *convert(pconv_job *job, unsigned traits, struct conversion **converted)
{
    if (!job->inputs.count)
        return error_new(PCONV_ERROR_USAGE, "no input was given");
    TRY(conversion_create(job->options, job->cache, job->inputs.count, converted));
    struct conversion *conversion = *converted;
    conversion->feedback.on_progress = job->on_progress;
    conversion->feedback.progress_context = job->progress_context;
    VEC_EACH (destination, &job->destinations)
        traits |= destination->format->traits;
    conversion->symbolizer.shows_code |= traits & FORMAT_SHOWS_CODE;
    conversion->profile.keeps_timeline =
        (traits & PCONV_FORMAT_TIMELINE) || job->options->render.flamechart;

    SCOPED(outputs_close) struct outputs outputs = {0};
    struct side_outputs side = {0};
    TRY(find_bases(job, &conversion->feedback));
    TRY(open_outputs(job, &outputs, &side));
    TRY(read_inputs(conversion, job));
    TRY(symbolizer_run(&conversion->symbolizer));
    TRY(prunings_apply(&conversion->prunings, &conversion->profile));
    TRY(name_input(profile_check_stacks(&conversion->profile), conversion->profile.inputs == 1
                                                                   ? job->inputs.items->name
                                                                   : "one of the inputs"));
    TRY(conversion_refine(conversion, traits));
    size_t warnings = pool_count(&conversion->feedback.warnings);
    if (job->options->split_by) {
        TRY(split_write(conversion, job, &outputs));
        TRY(outputs_check_distinct(&outputs));
    } else {
        TRY(outputs_write(&outputs, &conversion->view, &conversion->feedback));
    }
    /* The report is made first, so that a bad rule stops the job before any output. */
    if (pool_count(&conversion->feedback.warnings) > warnings) {
        pconv_report_free(conversion->report);
        TRY(report_create(&conversion->view, &job->options->rules, &conversion->feedback,
                          &conversion->report));
    }
    const char *report = pconv_report_json(conversion->report);
    if (side.bundle)
        TRY(bundle_write(conversion->symbolizer.store.pack, side.bundle));
    if (side.report)
        TRY(output_write(side.report, report, strlen(report)));
    if (job->written)
        TRY(outputs_list_paths(&outputs, job->written));
    return outputs_publish(&outputs);
}

pconv_error *pconv_job_run(pconv_job *job, pconv_report **report)
{
    SCOPED(conversion_destroy) struct conversion *conversion = NULL;
    TRY(convert(job, 0, &conversion));
    if (report) {
        *report = conversion->report;
        conversion->report = NULL;
    }
    return NULL;
}

pconv_error *pconv_job_load(pconv_job *job, pconv_profile **profile)
{
    SCOPED(conversion_destroy) struct conversion *conversion = NULL;
    TRY(convert(job, PCONV_FORMAT_TIMELINE | FORMAT_SHOWS_CODE, &conversion));
    *profile = &conversion->view;
    conversion = NULL;
    return NULL;
}
