/* --out-dir: an output for each input, unless it is there already. */
#include "base/parallel.h"
#include "batch/attempt.h"
#include "batch/job_files.h"
#include "batch/ledger.h"
#include "convert/bases.h"
#include "convert/detect.h"
#include "io/file.h"
#include "process/maps.h"

#include <errno.h>

struct converter {
    struct batch_context batch_context;
    pconv_options *options; /* of each job */
    char *folder;
    const char *format, *ending;
    struct text stamp; /* of all that the jobs have in common */
    found_list inputs;
    struct string_pool met;
};

static void converter_deinit(struct converter *converter)
{
    batch_context_deinit(&converter->batch_context);
    pconv_options_free(converter->options);
    free(converter->folder);
    free(converter->stamp.data);
    found_list_deinit(&converter->inputs);
    pool_deinit(&converter->met);
}

static pconv_error *stamp_option(void *stamp, const char *name, const char *value)
{
    const char *argument = pconv_option_argument(name);
    if (!same_text(name, "jobs") && !same_text(name, "memory-limit") && !strstr(name, "cache"))
        text_format(stamp, "%s=%s%c", name, value, '\0');
    if (argument && ends_with(argument, "FILE"))
        stamp_add_file(stamp, file_of_pid_parse(value).path);
    return NULL;
}

static pconv_error *stamp_bases(struct converter *converter)
{
    SCOPED(feedback_deinit) struct feedback unheard = {0};
    SCOPED(string_list_deinit) string_list runs = {0};
    TRY(bases_find(converter->options, &unheard, &runs));
    VEC_EACH (run, &runs)
        stamp_add_file(&converter->stamp, *run);
    return NULL;
}

static pconv_error *stamp_input(const struct converter *converter, const char *path,
                                uint64_t *stamp)
{
    AUTO_FREE struct text text = {0};
    struct stat status;
    if (stat(path, &status) != 0)
        return error_from_errno("%s: cannot open", path);
    text_add_bytes(&text, converter->stamp.data, converter->stamp.size);
    stamp_add_file(&text, path);
    /* Copying over a file can preserve its size and modification time, but not its change time. */
    text_add_signed(&text, nanoseconds_of(status.st_ctim));
    TRY(text_error(&text));
    *stamp = XXH3_64bits(text.data, text.size);
    return NULL;
}

static pconv_error *convert_to(struct converter *converter, const struct ledger_entry *entry,
                               struct attempt *attempt, bool *is_no_profile)
{
    if (file_is_stream(entry->output.data, FILE_OUTPUT))
        return error_new(PCONV_ERROR_INPUT, "%s: its output %s is not a regular file; remove that",
                         entry->input->path, entry->output.data);
    TRY(file_create_folders(entry->output.data, 0777));
    TRY(attempt_start(attempt, &converter->batch_context, converter->options));
    TRY(pconv_job_add_input(attempt->job, entry->input->path));
    attempt->job->inputs.items->is_no_profile = is_no_profile;
    attempt->job->has_literal_paths = true;
    TRY(pconv_job_add_output(attempt->job, entry->output.data, converter->format));
    TRY(attempt_find_streams(attempt));
    return attempt_run(attempt);
}

static pconv_error *bring_up_to_date(struct converter *converter, const struct found *input,
                                     struct attempt *attempt, bool *is_no_profile)
{
    if (input->fault) {
        errno = input->fault;
        return error_from_errno("%s: cannot open", input->path);
    }
    uint64_t stamp;
    SCOPED(ledger_entry_deinit) struct ledger_entry entry = {0};
    TRY(stamp_input(converter, input->path, &stamp));
    TRY(ledger_find(&entry, converter->folder, input, converter->ending, &converter->met));
    /* A stream brings something new each time, whatever its status says. */
    if (!file_is_stream(input->path, FILE_INPUT) && ledger_is_current(&entry, stamp))
        return NULL;
    pconv_error *error = convert_to(converter, &entry, attempt, is_no_profile);
    if (error) {
        ledger_abandon(&entry);
        return error;
    }
    /*
     * If a --fail-if rule fired, keep no stamp, so that a rerun converts the input and fails again.
     */
    bool rule_held = pconv_report_failure(attempt->report, 0);
    return ledger_record(&entry, rule_held ? 0 : stamp, &attempt->written);
}

static pconv_error *convert_found(struct converter *converter, const struct found *input)
{
    SCOPED(attempt_deinit) struct attempt attempt = {0};
    bool is_no_profile = false;
    attempt.error = bring_up_to_date(converter, input, &attempt, &is_no_profile);
    pconv_outcome outcome = {PCONV_RESULT_FAILED, input->path};
    if (is_no_profile && input->is_searched && !found_claims_to_be_profile(input))
        outcome.result = PCONV_RESULT_NO_PROFILE;
    else if (attempt.error)
        outcome.error = attempt.error;
    else
        outcome.result =
            (outcome.report = attempt.report) ? PCONV_RESULT_CONVERTED : PCONV_RESULT_UP_TO_DATE;
    return batch_context_tell(&converter->batch_context, outcome);
}

struct stream_errand {
    struct errand errand;
    struct converter *converter;
    const struct found *input;
};

static pconv_error *convert_stream(struct errand *errand)
{
    AUTO_FREE struct stream_errand *own = (struct stream_errand *)errand;
    return own->converter->batch_context.is_dismissed ? NULL
                                                      : convert_found(own->converter, own->input);
}

static pconv_error *convert_one(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct converter *converter = context;
    const struct found *input = &converter->inputs.items[task];
    if (converter->batch_context.is_dismissed)
        return NULL;
    if (input->is_searched || !file_is_stream(input->path, FILE_INPUT))
        return convert_found(converter, input);
    struct stream_errand *own = malloc(sizeof *own);
    TRY_ALLOC(own);
    *own = (struct stream_errand){{NULL, convert_stream}, converter, input};
    errands_add(&converter->batch_context.errands, &own->errand, true);
    return NULL;
}

static pconv_error *choose_ending(struct converter *converter)
{
    const pconv_format *format;
    enum compression compression;
    if (!converter->format)
        return error_new(PCONV_ERROR_USAGE,
                         "--out-dir needs the outputs' format, such as -t pprof");
    TRY(detect_output(converter->options, "", converter->format, &format, &compression));
    converter->ending = format->suffixes[0]               ? format->suffixes[0]
                        : ends_with(format->name, "json") ? ".top.json"
                                                          : ".txt";
    return NULL;
}

pconv_error *pconv_batch_convert(const pconv_options *options, pconv_cache *cache,
                                 const char *const *inputs, size_t count, const char *folder,
                                 const char *format, pconv_outcome_fn *callback, void *context)
{
    SCOPED(converter_deinit) struct converter converter = {.format = format};
    TRY(batch_context_init(&converter.batch_context, options, cache, callback, context));
    if (!folder || !*folder || (count && !inputs))
        return error_new(PCONV_ERROR_USAGE, "--out-dir needs a folder and inputs");
    TRY(options_copy(converter.batch_context.options, &converter.options));
    TRY(choose_ending(&converter));
    text_format(&converter.stamp, VERSION " %s ", format);
    TRY(options_each(converter.options, stamp_option, &converter.stamp));
    TRY(stamp_bases(&converter));
    TRY(text_error(&converter.stamp));

    AUTO_FREE struct text inside = {0};
    text_format(&inside, "%s%s", folder, ends_with(folder, "/") ? "" : "/");
    TRY(text_error(&inside));
    TRY(file_create_folders(inside.data, 0777));
    TRY_ALLOC(converter.folder = strndup(inside.data, inside.size - 1));
    TRY(search_inputs(inputs, count, inside.data, converter.ending, &converter.inputs,
                      &converter.met));

    unsigned threads = options_threads(converter.options);
    converter.batch_context.total = converter.inputs.count;
    converter.options->jobs = (unsigned)MAX(threads / MAX(converter.inputs.count, 1), 1);
    pconv_error *error = parallel_run(
        &(struct parallel_job){converter.inputs.count, threads, &converter, convert_one, NULL});
    return errands_finish(&converter.batch_context.errands, error);
}
