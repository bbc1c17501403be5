/* Describing a job. convert.c runs it. */
#include "convert/job.h"

#include "base/cursor.h"
#include "convert/detect.h"

#include <libconvert/libconvert.h>
#include <stdio.h>

const char *pconv_version(void)
{
    return VERSION;
}

pconv_error *pconv_job_new(const pconv_options *options, pconv_job **job)
{
    TRY_ALLOC(*job = calloc(1, sizeof **job));
    (*job)->options = options_or_defaults(options);
    return NULL;
}

void pconv_job_free(pconv_job *job)
{
    if (!job)
        return;
    VEC_EACH (input, &job->inputs)
        free(input->name);
    VEC_EACH (destination, &job->destinations)
        free(destination->path);
    string_list_deinit(&job->bases);
    free(job->inputs.items);
    free(job->destinations.items);
    free(job);
}

static pconv_error *add_input(pconv_job *job, struct job_input input, const char *name)
{
    if ((input.way == BY_PATH && !name) || (input.way == BY_DESCRIPTOR && input.fd < 0) ||
        (input.way == BY_MEMORY && input.size && !input.bytes) ||
        (input.way == BY_CALLBACK && !input.callback))
        return error_new(PCONV_ERROR_USAGE, "an input is NULL, or its descriptor is negative");
    TRY(vec_reserve(&job->inputs, 1));
    TRY_ALLOC(input.name = strdup(name ? name : "the input"));
    return vec_push(&job->inputs, input);
}

pconv_error *pconv_job_add_input(pconv_job *job, const char *path)
{
    return add_input(job, (struct job_input){BY_PATH}, path);
}

pconv_error *pconv_job_add_input_fd(pconv_job *job, int fd, const char *name)
{
    return add_input(job, (struct job_input){BY_DESCRIPTOR, .fd = fd}, name);
}

pconv_error *pconv_job_add_input_memory(pconv_job *job, const void *bytes, size_t size,
                                        const char *name)
{
    return add_input(job, (struct job_input){BY_MEMORY, .bytes = bytes, .size = size}, name);
}

pconv_error *pconv_job_add_input_callback(pconv_job *job, pconv_read_fn *callback, void *context,
                                          const char *name)
{
    return add_input(job, (struct job_input){BY_CALLBACK, .callback = callback, .context = context},
                     name);
}

static pconv_error *read_memory(void *context, void *bytes, size_t size, size_t *got)
{
    struct cursor *rest = context;
    if ((*got = MIN(size, rest->left)))
        memcpy(bytes, cursor_take(rest, *got), *got);
    return NULL;
}

pconv_error *job_input_open(const pconv_job *job, const struct job_input *from, pconv_input *input,
                            struct feedback *feedback)
{
    struct cursor memory = cursor_over(from->bytes, from->size, false);
    if (from->way == BY_PATH && job->open_path)
        return job->open_path(job->open_context, from->name, input, feedback);
    if (from->way == BY_PATH)
        return input_open(input, from->name, feedback);
    if (from->way == BY_DESCRIPTOR)
        return input_open_fd(input, from->fd, from->name, feedback);
    return from->way == BY_MEMORY
               ? input_open_callback(input, read_memory, &memory, from->name, feedback)
               : input_open_callback(input, from->callback, from->context, from->name, feedback);
}

pconv_error *destination_choose_format(struct destination *destination,
                                       const pconv_options *options, const char *path,
                                       const char *format)
{
    enum way way = destination->way;
    if ((way == BY_PATH && !path) || (way == BY_CALLBACK && !destination->callback) ||
        (way == BY_MEMORY && (!destination->bytes || !destination->size)))
        return error_new(PCONV_ERROR_USAGE, "an output is NULL");
    if (way != BY_PATH && !format)
        return error_new(PCONV_ERROR_USAGE, "an output without a name needs a format");
    return detect_output(options, way == BY_PATH ? path : "", format, &destination->format,
                         &destination->compression);
}

static pconv_error *add_output(pconv_job *job, struct destination destination, const char *path,
                               const char *format)
{
    TRY(destination_choose_format(&destination, job->options, path, format));
    TRY(vec_reserve(&job->destinations, 1));
    if (path)
        TRY_ALLOC(destination.path = strdup(path));
    return vec_push(&job->destinations, destination);
}

pconv_error *pconv_job_add_output(pconv_job *job, const char *path, const char *format)
{
    return add_output(job, (struct destination){BY_PATH}, path, format);
}

pconv_error *pconv_job_add_output_fd(pconv_job *job, int fd, const char *format)
{
    if (fd < 0)
        return error_new(PCONV_ERROR_USAGE, "an output's descriptor is negative");
    char path[32];
    snprintf(path, sizeof path, "/dev/fd/%d", fd);
    return add_output(job, (struct destination){BY_DESCRIPTOR}, path, format);
}

pconv_error *pconv_job_add_output_callback(pconv_job *job, pconv_write_fn *callback, void *context,
                                           const char *format)
{
    return add_output(job,
                      (struct destination){BY_CALLBACK, .callback = callback, .context = context},
                      NULL, format);
}

pconv_error *pconv_job_add_output_memory(pconv_job *job, void **bytes, size_t *size,
                                         const char *format)
{
    return add_output(job, (struct destination){BY_MEMORY, .bytes = bytes, .size = size}, NULL,
                      format);
}

void pconv_job_on_progress(pconv_job *job, pconv_progress_fn *callback, void *context)
{
    job->on_progress = callback;
    job->progress_context = context;
}

void pconv_job_set_cache(pconv_job *job, pconv_cache *cache)
{
    job->cache = cache;
}
