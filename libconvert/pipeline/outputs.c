#include "pipeline/outputs.h"

#include "process/maps.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_open_as(const struct stat *output, int fd)
{
    struct stat other;
    return fstat(fd, &other) == 0 && other.st_dev == output->st_dev &&
           other.st_ino == output->st_ino;
}

static bool is_same_file(const struct stat *output, const char *path)
{
    struct stat other;
    return path && (same_text(path, "-") ? fstat(STDIN_FILENO, &other) : stat(path, &other)) == 0 &&
           other.st_dev == output->st_dev && other.st_ino == output->st_ino;
}

static bool is_read_by(const pconv_job *job, const char *path)
{
    const pconv_options *options = job->options;
    struct stat status;
    if (same_text(path, "-") || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    bool is_read = is_same_file(&status, options->bpf_stacks) ||
                   is_same_file(&status, options->kallsyms) ||
                   is_same_file(&status, options->vmlinux) || is_same_file(&status, options->vdso);
    VEC_EACH (input, &job->inputs)
        is_read |= input->way == BY_DESCRIPTOR
                       ? is_open_as(&status, input->fd)
                       : input->way == BY_PATH && is_same_file(&status, input->name);
    const string_list *lists[] = {&options->bases, &options->symbols, &options->maps,
                                  &options->perf_maps, &options->jitdumps};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        VEC_EACH (value, lists[i])
            is_read |= is_same_file(&status, file_of_pid_parse(*value).path);
    return is_read;
}

static pconv_error *keep_in_memory(void *memory, const void *bytes, size_t size)
{
    text_add_bytes(memory, bytes, size);
    return text_error(memory);
}

pconv_error *outputs_add(struct outputs *outputs, const struct destination *destination,
                         const pconv_job *job)
{
    if (job && destination->way == BY_PATH && is_read_by(job, destination->path))
        return error_new(PCONV_ERROR_USAGE, "%s: an input cannot also be an output",
                         destination->path);
    TRY(vec_reserve(&outputs->list, 1));
    struct open_output *open = calloc(1, sizeof *open);
    TRY_ALLOC(open);
    TRY(vec_push(&outputs->list, open));
    open->destination = *destination;
    if (destination->way == BY_MEMORY)
        return output_open_callback(&open->output, keep_in_memory, &open->memory);
    if (destination->way == BY_CALLBACK)
        return output_open_callback(&open->output, destination->callback, destination->context);
    TRY(output_open(&open->output, destination->path));
    const pconv_format *format = destination->format;
    if (format &&
        ((format->traits & PCONV_FORMAT_BINARY) || destination->compression != COMPRESSION_NONE) &&
        isatty(open->output.fd))
        return error_new(PCONV_ERROR_USAGE,
                         "%s is binary and will not be written to a terminal; use -o FILE",
                         format->name);
    return NULL;
}

pconv_error *outputs_write(struct outputs *outputs, const pconv_profile *view,
                           struct feedback *feedback)
{
    TRY(feedback_progress(feedback, "writing", 0, 0));
    VEC_EACH (each, &outputs->list) {
        struct open_output *open = *each;
        const pconv_format *format = open->destination.format;
        if (!format || open->is_written)
            continue;
        pconv_sink *sink;
        TRY(sink_create(&open->output, open->destination.compression,
                        settings_threads(view->options), feedback, format->context, &sink));
        pconv_error *error = format->write(view, sink);
        if (!error)
            error = sink_finish(sink);
        sink_destroy(sink);
        TRY(error);
        open->is_written = true;
    }
    return NULL;
}

pconv_error *outputs_list_paths(const struct outputs *outputs, string_list *paths)
{
    VEC_EACH (open, &outputs->list)
        TRY(string_list_add(paths, (*open)->output.name));
    return NULL;
}

pconv_error *outputs_publish(struct outputs *outputs)
{
    VEC_EACH (open, &outputs->list) {
        text_string(&(*open)->memory);
        TRY(text_error(&(*open)->memory));
        TRY(output_finish(&(*open)->output));
    }
    VEC_EACH (open, &outputs->list)
        TRY(output_publish(&(*open)->output));
    VEC_EACH (open, &outputs->list) {
        if ((*open)->destination.way != BY_MEMORY)
            continue;
        *(*open)->destination.bytes = (*open)->memory.data;
        *(*open)->destination.size = (*open)->memory.size;
        (*open)->memory.data = NULL;
    }
    return NULL;
}

void outputs_close(struct outputs *outputs)
{
    VEC_EACH (open, &outputs->list) {
        output_close(&(*open)->output);
        free((*open)->memory.data);
        free(*open);
    }
    free(outputs->list.items);
}
