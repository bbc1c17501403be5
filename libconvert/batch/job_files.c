#include "batch/job_files.h"

#include "convert/options.h"
#include "convert/split.h"
#include "process/maps.h"

struct visitor {
    job_file_fn *callback;
    void *context;
};

static pconv_error *visit_option(void *context, const char *name, const char *value)
{
    const struct visitor *visitor = context;
    const char *argument = pconv_option_argument(name);
    if (same_text(name, "report") || same_text(name, "pack"))
        return visitor->callback(visitor->context, value, FILE_OUTPUT);
    if (same_text(name, "diff"))
        return visitor->callback(visitor->context, value, FILE_INPUT);
    if (argument && ends_with(argument, "FILE"))
        return visitor->callback(visitor->context, file_of_pid_parse(value).path, FILE_SUPPORT);
    return NULL;
}

pconv_error *job_each_file(const pconv_job *job, job_file_fn *callback, void *context)
{
    VEC_EACH (input, &job->inputs)
        TRY(callback(context, input->name, FILE_INPUT));
    VEC_EACH (destination, &job->destinations) {
        if (!job->options->split_by) {
            TRY(callback(context, destination->path, FILE_OUTPUT));
            continue;
        }
        AUTO_FREE struct text pattern = {0};
        TRY(split_name_part(destination, PART_MARK, job, &pattern));
        TRY(callback(context, pattern.data, FILE_PARTS));
    }
    return options_each(job->options, visit_option, &(struct visitor){callback, context});
}

bool file_is_stream(const char *path, enum file_role role)
{
    struct stat status;
    /* A device such as /dev/null never blocks, but reading a terminal waits for a person. */
    return role != FILE_PARTS && stat(path, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
            (S_ISCHR(status.st_mode) && role != FILE_OUTPUT));
}
