#include "pipeline/detect.h"

#include "base/file.h"

#define HEAD_SIZE ((size_t)64 << 10)
#define SHOWN_BYTES 40

static pconv_error *unknown_format(const struct input *input, const uint8_t *head, size_t size)
{
    AUTO_FREE struct text shown = {0};
    for (size_t i = 0; i < MIN(size, SHOWN_BYTES); i++)
        text_format(&shown, head[i] >= ' ' && head[i] <= '~' ? "%c" : "\\x%02x", head[i]);
    return error_new(
        PCONV_ERROR_INPUT,
        "%s: not in any format that pconv reads (see --list-formats); it starts \"%s\"",
        input->name, text_string(&shown));
}

pconv_error *detect_input(const struct input *input, const char *name, const struct format **format)
{
    if (!input->size)
        return error_new(PCONV_ERROR_INPUT, "%s: the input is empty", input->name);
    if ((*format = format_named(name)))
        return NULL;
    size_t size = (size_t)MIN(input->size, HEAD_SIZE);
    AUTO_FREE uint8_t *head = malloc(size);
    TRY_ALLOC(head);
    TRY(file_read_at(input->fd, input->name, 0, head, size));
    for (size_t i = 0; (*format = format_at(i)); i++)
        if ((*format)->recognize && (*format)->recognize(head, size))
            return NULL;
    return unknown_format(input, head, size);
}

static const struct format_suffix *find_suffix(const struct format *format, const char *path,
                                               size_t length)
{
    for (size_t i = 0; i < COUNT_OF(format->suffixes) && format->suffixes[i].text; i++) {
        size_t size = strlen(format->suffixes[i].text);
        if (size <= length && memcmp(path + length - size, format->suffixes[i].text, size) == 0)
            return &format->suffixes[i];
    }
    return NULL;
}

pconv_error *detect_output(const char *path, const char *name, const struct format **format,
                           enum compression *compression)
{
    const char *ending = ends_with(path, ".gz") ? ".gz" : ends_with(path, ".zst") ? ".zst" : "";
    size_t length = strlen(path) - strlen(ending);
    *format = format_named(name);
    if (name && (!*format || !(*format)->write))
        return error_new(PCONV_ERROR_USAGE,
                         "'%s' is no format that can be written; see --list-formats", name);
    for (size_t i = 0; !*format && format_at(i); i++)
        if (find_suffix(format_at(i), path, length))
            *format = format_at(i);
    if (!*format)
        return error_new(PCONV_ERROR_USAGE,
                         "%s: the name does not say which format to write; use an ending from "
                         "--list-formats, or -t FORMAT",
                         path);
    const struct format_suffix *suffix = find_suffix(*format, path, length);
    if (*ending)
        *compression = same_text(ending, ".gz") ? COMPRESSION_GZIP : COMPRESSION_ZSTD;
    else
        *compression = suffix ? suffix->compression : (*format)->compression;
    return NULL;
}
