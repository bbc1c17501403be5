#include "convert/overlap.h"

#include "io/file.h"
#include "io/output.h"
#include "process/maps.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static bool is_open_as(const struct stat *output, int fd)
{
    struct stat other;
    return fstat(fd, &other) == 0 && file_is_same(output, &other);
}

/* A recording of perf record --threads is the files data, data.0, data.1 and so on. */
static bool is_in_recording(const struct stat *output, const char *folder)
{
    char path[PATH_MAX];
    struct stat other;
    snprintf(path, sizeof path, "%s/data", folder);
    for (unsigned number = 0; stat(path, &other) == 0 && strlen(path) + 1 < sizeof path; number++) {
        if (file_is_same(output, &other))
            return true;
        snprintf(path, sizeof path, "%s/data.%u", folder, number);
    }
    return false;
}

static bool is_at(const struct stat *output, const char *path)
{
    struct stat other;
    if (path && same_text(path, "-"))
        return is_open_as(output, STDIN_FILENO);
    return path && stat(path, &other) == 0 &&
           (S_ISDIR(other.st_mode) ? is_in_recording(output, path) : file_is_same(output, &other));
}

static bool is_named_by(const struct stat *output, const pconv_options *options)
{
    bool is_named = is_at(output, options->reading.bpf_stacks) ||
                    is_at(output, options->symbols.kallsyms) ||
                    is_at(output, options->symbols.vmlinux) || is_at(output, options->symbols.vdso);
    const string_list *lists[] = {&options->symbols.bundles, &options->symbols.maps,
                                  &options->symbols.perf_maps, &options->symbols.jitdumps};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH (value, lists[i])
            is_named |= is_at(output, file_of_pid_parse(*value).path);
    return is_named;
}

pconv_error *refuse_overlap(const char *output, const pconv_options *options, const pconv_job *job,
                            const char *file)
{
    struct stat status;
    int fd = descriptor_named(output);
    if ((fd < 0 ? stat(output, &status) : fstat(fd, &status)) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    bool is_read = is_named_by(&status, options) || is_at(&status, file) ||
                   (job && job->listed_in && file_is_same(&status, job->listed_in));
    for (size_t i = 0; job && i < job->inputs.count; i++) {
        const struct job_input *input = &job->inputs.items[i];
        is_read |= input->way == BY_DESCRIPTOR
                       ? is_open_as(&status, input->fd)
                       : input->way == BY_PATH && is_at(&status, input->name);
    }
    for (size_t i = 0; job && i < job->bases.count; i++)
        is_read |= is_at(&status, job->bases.items[i]);
    return is_read ? error_new(PCONV_ERROR_USAGE, "%s: an input cannot also be an output",
                               same_text(output, "-") ? "standard output" : output)
                   : NULL;
}
