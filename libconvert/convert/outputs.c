#include "convert/outputs.h"

#include "convert/overlap.h"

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
    if (destination->path)
        TRY(refuse_replacing(destination->path, destination->role, job ? job->options : NULL));
    TRY(vec_reserve(&outputs->list, 1));
    struct open_output *open = calloc(1, sizeof *open);
    TRY_ALLOC(open);
    TRY(vec_push(&outputs->list, open));
    open->destination = *destination;
    if (destination->way == BY_MEMORY)
        return output_open_callback(&open->output, keep_in_memory, &open->memory);
    if (destination->way == BY_CALLBACK)
        return output_open_callback(&open->output, destination->callback, destination->context);
    /* A bundle may hold a kernel's addresses and a JIT's code. */
    TRY((destination->role == ROLE_BUNDLE ? output_open_private : output_open)(&open->output,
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

/* A file, or with a name, an entry of a folder. */
static pconv_error *note_place(struct string_pool *places, const struct stat *status,
                               const char *name, uint32_t *id)
{
    AUTO_FREE struct text place = {0};
    text_format(&place, "%ju %ju/%s", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino, name);
    TRY(text_error(&place));
    return pool_intern(places, place.data, id);
}

pconv_error *outputs_check_distinct(const struct outputs *outputs)
{
    SCOPED(pool_deinit) struct string_pool places = {0};
    struct stat status;
    uint32_t id;
    VEC_EACH (open, &outputs->list)
        if (!(*open)->output.target && fstat((*open)->output.fd, &status) == 0)
            TRY(note_place(&places, &status, "", &id));
    size_t written_in_place = pool_count(&places);
    VEC_EACH (open, &outputs->list) {
        const char *target = (*open)->output.target;
        char folder[PATH_MAX];
        if (!target)
            continue;
        uint32_t file = NO_ID, entry = NO_ID;
        TRY(stat(target, &status) == 0 ? note_place(&places, &status, "", &file) : NULL);
        size_t known = pool_count(&places);
        snprintf(folder, sizeof folder, "%.*s.", folder_length(target), target);
        TRY(stat(folder, &status) == 0 ? note_place(&places, &status, file_name_of(target), &entry)
                                       : NULL);
        if (file < written_in_place || entry < known)
            return error_new(PCONV_ERROR_USAGE, "%s: two outputs would be this one file",
                             (*open)->output.name);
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
        TRY(sink_create(&open->output, open->destination.compression, view->threads, feedback,
                        format->context, &sink));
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
