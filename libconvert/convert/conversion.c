/* Creating and freeing a conversion, and the public builder and profile that each own one. */
#include "convert/conversion.h"

#include "convert/outputs.h"

static pconv_error *check_labels(const string_list *pairs, size_t inputs)
{
    VEC_EACH (pair, pairs) {
        size_t values = count_labels_with_key(pairs, pairs->count, *pair);
        if (values != 1 && values != inputs)
            return error_new(
                PCONV_ERROR_USAGE,
                "--label gives %.*s %zu values for %zu input%s; give one for all, or one for each in turn",
                (int)strcspn(*pair, "="), *pair, values, inputs, inputs == 1 ? "" : "s");
    }
    return NULL;
}

pconv_error *conversion_create(const pconv_options *options, pconv_cache *cache, size_t inputs,
                               struct conversion **created)
{
    struct conversion *conversion = *created = calloc(1, sizeof *conversion);
    TRY_ALLOC(conversion);
    conversion->options = options;
    conversion->feedback.strict = options->strict;
    const pconv_format *reader = format_named(options, options->from);
    if (options->from && (!reader || !reader->read))
        return error_new(PCONV_ERROR_USAGE,
                         "'%s' is no format that can be read; see --list-formats", options->from);
    TRY(check_labels(&options->reading.labels, inputs));
    TRY(sample_filter_init(&conversion->sample_filter, &options->samples));
    conversion->symbolizer = (struct symbolizer){.profile = &conversion->profile,
                                                 .options = &options->symbols,
                                                 .feedback = &conversion->feedback,
                                                 .threads = options_threads(options),
                                                 .shows_code = options->render.by == BY_ADDRESS};
    return symbolizer_open(&conversion->symbolizer, cache);
}

void conversion_destroy(struct conversion **destroyed)
{
    struct conversion *conversion = *destroyed;
    if (!conversion)
        return;
    pconv_report_free(conversion->report);
    comparison_deinit(&conversion->comparison);
    prunings_deinit(&conversion->prunings);
    profile_deinit(&conversion->profile);
    sample_filter_deinit(&conversion->sample_filter);
    symbolizer_close(&conversion->symbolizer);
    feedback_deinit(&conversion->feedback);
    free(conversion);
    *destroyed = NULL;
}

pconv_error *conversion_start_builder(struct conversion *conversion, pconv_builder *builder,
                                      const pconv_input *input, int32_t run)
{
    const pconv_options *options = conversion->options;
    struct builder_setup setup = {&conversion->symbolizer, options->reading,
                                  .prunings = &conversion->prunings, .run = run};
    setup.options.wants_timeline = conversion->profile.keeps_timeline;
    setup.options.wants_lines = options->render.lines || options->render.by == BY_LINE;
    if (sample_filter_is_asked_for(&options->samples))
        setup.filter = &conversion->sample_filter;
    return builder_init(builder, &setup, input);
}

/* A builder that a program made is the first member of one of these. */
struct own_builder {
    pconv_builder builder;
    struct conversion *conversion;
};

pconv_error *pconv_builder_new(const pconv_options *options, pconv_cache *cache,
                               pconv_builder **builder)
{
    options = options_or_defaults(options);
    if (options->bases.count || options->split_by || options->report || options->symbols.pack)
        return error_new(PCONV_ERROR_USAGE,
                         "--diff, --split-by, --report and --pack are for a job, not a builder");
    SCOPED(conversion_destroy) struct conversion *conversion = NULL;
    TRY(conversion_create(options, cache, 1, &conversion));
    struct own_builder *own = malloc(sizeof *own);
    TRY_ALLOC(own);
    conversion->profile.keeps_timeline = conversion->symbolizer.shows_code = true;
    pconv_error *error =
        conversion_start_builder(conversion, &own->builder, &(pconv_input){.fd = -1}, 0);
    own->conversion = conversion;
    conversion = NULL;
    if (error) {
        pconv_builder_free(&own->builder);
        return error;
    }
    host_describe_live(builder_origin(&own->builder));
    *builder = &own->builder;
    return NULL;
}

void pconv_builder_free(pconv_builder *builder)
{
    if (!builder)
        return;
    builder_deinit(builder);
    conversion_destroy(&((struct own_builder *)builder)->conversion);
    free(builder);
}

pconv_error *pconv_builder_finish(pconv_builder *builder, pconv_profile **profile)
{
    struct own_builder *own = (struct own_builder *)builder;
    pconv_error *error = builder_finish(builder);
    if (!error)
        error = symbolizer_run(&own->conversion->symbolizer);
    if (!error)
        error = conversion_refine(own->conversion, 0);
    if (!error) {
        *profile = &own->conversion->view;
        own->conversion = NULL;
    }
    pconv_builder_free(builder);
    return error;
}

void pconv_profile_free(pconv_profile *profile)
{
    struct conversion *conversion = (struct conversion *)profile;
    conversion_destroy(&conversion);
}

const pconv_report *pconv_profile_report(const pconv_profile *profile)
{
    return ((const struct conversion *)profile)->report;
}

static pconv_error *write_one(const pconv_profile *profile, struct destination destination,
                              const char *format)
{
    SCOPED(feedback_deinit) struct feedback unheard = {0};
    TRY(destination_choose_format(&destination, ((const struct conversion *)profile)->options,
                                  destination.path, format));
    SCOPED(outputs_close) struct outputs outputs = {0};
    TRY(outputs_add(&outputs, &destination, NULL));
    TRY(outputs_write(&outputs, profile, &unheard));
    return outputs_publish(&outputs);
}

pconv_error *pconv_profile_write(const pconv_profile *profile, const char *path, const char *format)
{
    return write_one(profile, (struct destination){BY_PATH, (char *)path}, format);
}

pconv_error *pconv_profile_write_callback(const pconv_profile *profile, const char *format,
                                          pconv_write_fn *callback, void *context)
{
    return write_one(profile,
                     (struct destination){BY_CALLBACK, .callback = callback, .context = context},
                     format);
}
