/* Formats from outside: adding them, and what they may call. */
#include "convert/plugins.h"

#include "base/sized_struct.h"
#include "convert/format_list.h"
#include "io/file.h"

#include <dlfcn.h>

#define KNOWN_TRAITS \
    (PCONV_FORMAT_BINARY | PCONV_FORMAT_TIMELINE | PCONV_FORMAT_ONE_EVENT | PCONV_FORMAT_GZIPPED)

pconv_error *pconv_options_add_format(pconv_options *options, const pconv_format *given)
{
    pconv_format format;
    TRY(sized_copy(&format, sizeof format, given, KEY_THROUGH(pconv_format, write),
                   "pconv_format"));
    if (!format.name || !*format.name || (!format.read && !format.write))
        return error_new(PCONV_ERROR_USAGE, "a format needs a name, and a reader or an emitter");
    if (format.traits & ~KNOWN_TRAITS)
        return error_new(PCONV_ERROR_USAGE, "the format %s has traits that this libconvert lacks",
                         format.name);
    for (size_t i = 0; i < COUNT_OF(format.suffixes); i++)
        if (format.suffixes[i] && !*format.suffixes[i])
            return error_new(PCONV_ERROR_USAGE, "the format %s has an empty ending", format.name);
    VEC_EACH (other, &options->formats)
        if (same_text((*other)->name, format.name))
            return error_new(PCONV_ERROR_USAGE, "a format called %s was added already",
                             format.name);
    format.description = format.description ? format.description : "";
    TRY(vec_reserve(&options->formats, 1));
    pconv_format *copy = malloc(sizeof *copy);
    TRY_ALLOC(copy);
    *copy = format;
    return vec_push(&options->formats, copy);
}

const pconv_format *pconv_options_format(const pconv_options *options, size_t index)
{
    return index < options->formats.count ? options->formats.items[index] : NULL;
}

const char *pconv_input_name(const pconv_input *input)
{
    return input->name;
}

uint64_t pconv_input_size(const pconv_input *input)
{
    return input->size;
}

pconv_error *pconv_input_read(const pconv_input *input, uint64_t offset, void *bytes, size_t size,
                              size_t *got)
{
    return file_read_some(input->fd, input->name, offset, bytes, size, got);
}

void *pconv_input_context(const pconv_input *input)
{
    return input->format_context;
}

const pconv_host *pconv_get_host(void)
{
    static const pconv_host host = {
        .version = PCONV_HOST_VERSION,
        .error_new = pconv_error_new,
        .error_get_code = pconv_error_get_code,
        .error_get_message = pconv_error_get_message,
        .error_free = pconv_error_free,
        .options_add_format = pconv_options_add_format,
        .input_name = pconv_input_name,
        .input_size = pconv_input_size,
        .input_read = pconv_input_read,
        .input_context = pconv_input_context,
        .builder_set_event = pconv_builder_set_event,
        .builder_set_capture = pconv_builder_set_capture,
        .builder_add_mapping = pconv_builder_add_mapping,
        .builder_add_interpreter_symbol = pconv_builder_add_interpreter_symbol,
        .builder_add_sample = pconv_builder_add_sample,
        .builder_note_damage = pconv_builder_note_damage,
        .profile_get_capture = pconv_profile_get_capture,
        .profile_each_sample = pconv_profile_each_sample,
        .profile_each_mapping = pconv_profile_each_mapping,
        .profile_each_gap = pconv_profile_each_gap,
        .sink_write = pconv_sink_write,
        .sink_context = pconv_sink_context,
        .builder_add_frame = pconv_builder_add_frame,
        .builder_add_stack = pconv_builder_add_stack,
    };
    return &host;
}

pconv_error *plugin_load(pconv_options *options, const char *path)
{
    /* Prefix a bare name with ./, or dlopen would search the library path for it. */
    AUTO_FREE struct text explicit = {0};
    text_format(&explicit, "%s%s", strchr(path, '/') ? "" : "./", path);
    TRY(text_error(&explicit));
    void *handle = dlopen(explicit.data, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!handle)
        return error_new(PCONV_ERROR_INPUT, "--plugin: %s", dlerror());
    __typeof__(pconv_plugin_init) *init = (__typeof__(init))dlsym(handle, "pconv_plugin_init");
    dlclose(handle);
    return init ? init(pconv_get_host(), options)
                : error_new(PCONV_ERROR_INPUT,
                            "%s: not a plug-in: it does not define pconv_plugin_init", path);
}
