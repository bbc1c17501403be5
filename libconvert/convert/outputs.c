#include "convert/outputs.h"

#include "convert/overlap.h"
#include "io/file.h"

#include <inttypes.h>
#include <unistd.h>

/* speedscope takes most of a minute for this much, and a browser cannot read four times as much. */
#define LARGEST_FOR_VIEWERS (UINT64_C(128) << 20)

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

/* Two outputs collide if they replace one entry of a folder, or if one replaces the file that the
 * other writes in place. */
pconv_error *outputs_check_distinct(const struct outputs *outputs)
{
    SCOPED(pool_deinit) struct string_pool places = {0};
    struct stat status;
    uint32_t id;
    VEC_EACH (open, &outputs->list) {
        AUTO_FREE struct text file = {0};
        if ((*open)->output.target || fstat((*open)->output.fd, &status) != 0)
            continue;
        file_add_key(&file, &status, "");
        TRY(text_error(&file));
        TRY(pool_intern(&places, file.data, &id));
    }
    VEC_EACH (open, &outputs->list) {
        const char *target = (*open)->output.target;
        AUTO_FREE struct text file = {0}, entry = {0};
        if (!target)
            continue;
        if (stat(target, &status) == 0)
            file_add_key(&file, &status, "");
        file_add_entry_key(&entry, target);
        TRY_ALLOC(!file.failed && !entry.failed);
        if ((file.size && pool_find(&places, file.data) != NO_ID) ||
            (entry.size && pool_find(&places, entry.data) != NO_ID))
            return error_new(PCONV_ERROR_USAGE, "%s: two outputs would be this one file",
                             (*open)->output.name);
        if (entry.size)
            TRY(pool_intern(&places, entry.data, &id));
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
        uint64_t size = sink_size(sink);
        sink_destroy(sink);
        TRY(error);
        if ((format->traits & FORMAT_REPEATS_STACKS) && size > LARGEST_FOR_VIEWERS)
            TRY(feedback_warn(
                feedback,
                "%s: its %" PRIu64
                " MB of JSON are more than viewers open with ease, if at all; keep a part with --time, or write NAME.firefox.json.gz, which shares its stacks",
                open->output.name, size / 1000000));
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
