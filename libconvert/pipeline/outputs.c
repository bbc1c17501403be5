#include "pipeline/outputs.h"

#include "pipeline/overlap.h"
#include "process/maps.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static pconv_error *keep_in_memory(void *memory, const void *bytes, size_t size)
{
    text_add_bytes(memory, bytes, size);
    return text_error(memory);
}

pconv_error *outputs_add(struct outputs *outputs, const struct destination *destination,
                         const pconv_job *job)
{
    if (job && destination->path)
        TRY(refuse_overlap(destination->path, job->options, job, NULL));
    TRY(vec_reserve(&outputs->list, 1));
    struct open_output *open = calloc(1, sizeof *open);
    TRY_ALLOC(open);
    TRY(vec_push(&outputs->list, open));
    open->destination = *destination;
    if (destination->way == BY_MEMORY)
        return output_open_callback(&open->output, keep_in_memory, &open->memory);
    if (destination->way == BY_CALLBACK)
        return output_open_callback(&open->output, destination->callback, destination->context);
    TRY((destination->is_private ? output_open_private : output_open)(&open->output,
                                                                      destination->path));
    const pconv_format *format = destination->format;
    if (format &&
        ((format->traits & PCONV_FORMAT_BINARY) || destination->compression != COMPRESSION_NONE) &&
        isatty(open->output.fd))
        return error_new(PCONV_ERROR_USAGE,
                         "%s is binary and will not be written to a terminal; use -o FILE",
                         format->name);
    return NULL;
}

static bool is_in_same_folder(const char *a, const char *b)
{
    char folders[2][PATH_MAX];
    struct stat left, right;
    snprintf(folders[0], PATH_MAX, "%.*s.", folder_length(a), a);
    snprintf(folders[1], PATH_MAX, "%.*s.", folder_length(b), b);
    return stat(folders[0], &left) == 0 && stat(folders[1], &right) == 0 &&
           left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

pconv_error *outputs_check_distinct(const struct outputs *outputs)
{
    for (size_t later = 1; later < outputs->list.count; later++) {
        const struct output *output = &outputs->list.items[later]->output;
        for (size_t earlier = 0; output->target && earlier < later; earlier++) {
            const char *other = outputs->list.items[earlier]->output.target;
            if (other && same_text(file_name_of(other), file_name_of(output->target)) &&
                is_in_same_folder(other, output->target))
                return error_new(PCONV_ERROR_USAGE, "%s: two outputs would be this one file",
                                 output->name);
        }
    }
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
    SCOPED(grace_end) struct grace grace = {0};
    TRY(grace_begin(&grace));
    VEC_EACH (open, &outputs->list)
        TRY(output_rename(&(*open)->output));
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
