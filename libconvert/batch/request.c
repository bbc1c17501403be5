#include "batch/request.h"

#include "io/output.h"

#include <unistd.h>

/* A value that may be a list counts as a list of one. */
static const json_t *item_at(const json_t *value, size_t index)
{
    if (json_is_array(value))
        return json_array_get(value, index);
    return index || json_is_null(value) ? NULL : value;
}

static pconv_error *set_option(pconv_options *options, const char *name, const json_t *value)
{
    if (json_is_string(value))
        return pconv_options_set(options, name, json_string_value(value));
    if (!json_is_number(value) && !json_is_boolean(value))
        return error_new(PCONV_ERROR_USAGE,
                         "the option \"%s\" takes a string, a number, true or false", name);
    AUTO_FREE char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    TRY_ALLOC(text);
    return pconv_options_set(options, name, text);
}

static pconv_error *set_options(pconv_options *options, const json_t *given, const char **format)
{
    if (given && !json_is_object(given) && !json_is_null(given))
        return error_new(PCONV_ERROR_USAGE,
                         "\"options\" has to be an object, such as {\"event\": \"cycles\"}");
    const char *name;
    const json_t *values, *value;
    json_object_foreach((json_t *)given, name, values)
    {
        if (same_text(name, "plugin"))
            return error_new(PCONV_ERROR_USAGE,
                             "a job cannot load code; give --plugin on the command line");
        if (same_text(name, "memory-limit"))
            return error_new(PCONV_ERROR_USAGE,
                             "all jobs share one cache; give --memory-limit on the command line");
        if (same_text(name, "to") && json_is_string(values)) {
            *format = json_string_value(values);
            continue;
        }
        options_empty_list(options, name);
        for (size_t i = 0; (value = item_at(values, i)); i++)
            TRY(set_option(options, name, value));
    }
    return NULL;
}

static pconv_error *check_path(const char *path, const char *key)
{
    if (!path)
        return error_new(PCONV_ERROR_USAGE, "\"%s\" has to be a list of paths", key);
    int descriptor = descriptor_named(path);
    if (descriptor == STDIN_FILENO || descriptor == STDOUT_FILENO || same_text(path, "/dev/stdin"))
        return error_new(
            PCONV_ERROR_USAGE,
            "\"%s\" cannot hold %s: standard input and output carry the jobs and their answers",
            key, path);
    return NULL;
}

static pconv_error *check_option(void *context, const char *name, const char *value)
{
    (void)context;
    bool is_path = same_text(name, "report") || same_text(name, "pack") ||
                   same_text(name, "diff") || same_text(name, "bpf-stacks");
    return is_path ? check_path(value, name) : NULL;
}

static pconv_error *add_output(pconv_job *job, const json_t *output, const char *format)
{
    const char *path = json_string_value(output);
    if (json_is_object(output) &&
        json_unpack((json_t *)output, "{s:s, s?s !}", "path", &path, "format", &format) != 0)
        return error_new(PCONV_ERROR_USAGE,
                         "an output is a path, or an object with \"path\" and \"format\"");
    TRY(check_path(path, "outputs"));
    return pconv_job_add_output(job, path, format);
}

pconv_error *request_read(const json_t *request, struct batch_context *batch_context,
                          const char *format, pconv_options **options, struct attempt *attempt)
{
    if (!json_is_object(request))
        return error_new(PCONV_ERROR_USAGE,
                         "a job has to be an object with \"inputs\" and \"outputs\"");
    const char *key;
    const json_t *value;
    json_object_foreach((json_t *)request, key, value)
    {
        if (!same_text(key, "id") && !same_text(key, "inputs") && !same_text(key, "outputs") &&
            !same_text(key, "options"))
            return error_new(
                PCONV_ERROR_USAGE,
                "a job has \"id\", \"inputs\", \"outputs\" and \"options\", but no \"%s\"", key);
    }
    TRY(options_copy(batch_context->options, options));
    TRY(set_options(*options, json_object_get(request, "options"), &format));
    TRY(options_each(*options, check_option, NULL));
    (*options)->jobs = 1;
    TRY(attempt_start(attempt, batch_context, *options));
    for (size_t i = 0; (value = item_at(json_object_get(request, "inputs"), i)); i++) {
        TRY(check_path(json_string_value(value), "inputs"));
        TRY(pconv_job_add_input(attempt->job, json_string_value(value)));
    }
    for (size_t i = 0; (value = item_at(json_object_get(request, "outputs"), i)); i++)
        TRY(add_output(attempt->job, value, format));
    return attempt_find_streams(attempt);
}
