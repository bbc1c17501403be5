/* Describing a job. convert.c runs it. */
#include "pipeline/job.h"

#include "pipeline/detect.h"

#include <libconvert/libconvert.h>

const char *pconv_version(void)
{
    return VERSION;
}

pconv_error *pconv_job_new(const pconv_options *options, pconv_job **job)
{
    static const pconv_options defaults;
    TRY_ALLOC(*job = calloc(1, sizeof **job));
    (*job)->options = options ? options : &defaults;
    return NULL;
}

void pconv_job_free(pconv_job *job)
{
    if (!job)
        return;
    VEC_EACH (path, &job->inputs)
        free(*path);
    VEC_EACH (destination, &job->destinations)
        free(destination->path);
    free(job->inputs.items);
    free(job->destinations.items);
    free(job);
}

pconv_error *pconv_job_add_input(pconv_job *job, const char *path)
{
    TRY(vec_reserve(&job->inputs, 1));
    TRY_ALLOC(job->inputs.items[job->inputs.count] = strdup(path));
    job->inputs.count++;
    return NULL;
}

pconv_error *pconv_job_add_output(pconv_job *job, const char *path, const char *format)
{
    struct destination destination;
    TRY(detect_output(path, format, &destination.format, &destination.compression));
    TRY(vec_reserve(&job->destinations, 1));
    TRY_ALLOC(destination.path = strdup(path));
    job->destinations.items[job->destinations.count++] = destination;
    return NULL;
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
