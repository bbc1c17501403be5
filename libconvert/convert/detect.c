#include "convert/detect.h"

#include "convert/foreign_formats.h"
#include "io/json_head.h"
#include "io/recode.h"

#define SHOWN_BYTES 40

static pconv_error *unknown_format(const pconv_input *input, const uint8_t *head, size_t size)
{
    AUTO_FREE struct text shown = {0};
    for (size_t i = 0; i < MIN(size, SHOWN_BYTES); i++)
        text_format(&shown, head[i] >= ' ' && head[i] <= '~' ? "%c" : "\\x%02x", head[i]);
    return error_new(
        PCONV_ERROR_INPUT,
        "%s: not in any format that pconv reads (see --list-formats; -f FORMAT chooses one); it starts \"%s\"",
        input->name, text_string(&shown));
}

static const pconv_format *recognize(const pconv_options *options, const struct text *head,
                                     unsigned binary)
{
    const pconv_format *format;
    for (size_t i = 0; (format = format_at(options, i)); i++)
        if (format->read && format->recognize && (format->traits & PCONV_FORMAT_BINARY) == binary &&
            format->recognize((const uint8_t *)head->data, head->size))
            break;
    return format;
}

static const char *find_suffix(const pconv_format *format, const char *path, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(format->suffixes) && format->suffixes[i]; i++) {
        size_t size = strlen(format->suffixes[i]);
        if (size <= length && memcmp(path + length - size, format->suffixes[i], size) == 0)
            return format->suffixes[i];
    }
    return NULL;
}

static const char *compression_ending(const char *path)
{
    return ends_with(path, ".gz") ? ".gz" : ends_with(path, ".zst") ? ".zst" : "";
}

/* Stacks of one frame look like any list of words and numbers, so there the name decides. */
static const pconv_format *collapsed_by_name(const char *path)
{
    const pconv_format *format = format_named(NULL, "collapsed");
    return path && find_suffix(format, path, strlen(path) - strlen(compression_ending(path)))
               ? format
               : NULL;
}

/*
 * Refuses a format that is known but not read, unless a plug-in claims it, or --from names a reader
 * that recognizes it.
 */
static pconv_error *refuse_if_foreign(const pconv_options *options, const pconv_input *input,
                                      const struct text *head, struct detection *detection)
{
    const pconv_format *format = detection->format;
    if (format && (format != format_named(NULL, format->name) ||
                   (options->from && format->recognize((const uint8_t *)head->data, head->size))))
        return NULL;
    const struct foreign_format *foreign = foreign_format_of(head);
    if (!foreign)
        return NULL;
    detection->is_no_profile = !foreign->is_profile;
    return error_new(PCONV_ERROR_INPUT, "%s: this is %s, which pconv does not read%s%s",
                     input->name, foreign->name, foreign->advice ? "; " : "",
                     foreign->advice ? foreign->advice : "");
}

pconv_error *detect_input(const pconv_options *options, pconv_input *input,
                          struct detection *detection)
{
    AUTO_FREE struct text head = {0};
    TRY(input_read_head(input, &head));
    const pconv_format **format = &detection->format;
    *format = options->from ? format_named(options, options->from)
                            : recognize(options, &head, PCONV_FORMAT_BINARY);
    if (input->size && *format && ((*format)->traits & PCONV_FORMAT_BINARY))
        return refuse_if_foreign(options, input, &head, detection);
    uint64_t saved_size = input->size;
    TRY(input_recode_text(input, &head));
    if (input->size == (size_t)(json_after_space(head.data, head.data + head.size) - head.data)) {
        detection->is_no_profile = !*format;
        return error_new(PCONV_ERROR_INPUT, "%s: the input is empty", input->name);
    }
    /* A binary format may have a text form too, which only recoding has made readable. */
    if (!*format && input->size != saved_size)
        *format = recognize(options, &head, PCONV_FORMAT_BINARY);
    if (!*format)
        *format = recognize(options, &head, 0);
    TRY(refuse_if_foreign(options, input, &head, detection));
    if (!*format && !memchr(head.data, '\0', head.size))
        *format = collapsed_by_name(input->path);
    detection->is_no_profile = !*format;
    return *format ? NULL : unknown_format(input, (const uint8_t *)head.data, head.size);
}

pconv_error *detect_output(const pconv_options *options, const char *path, const char *name,
                           const pconv_format **format, enum compression *compression)
{
    const char *ending = compression_ending(path);
    size_t length = strlen(path) - strlen(ending);
    *format = format_named(options, name);
    if (name && (!*format || !(*format)->write))
        return error_new(PCONV_ERROR_USAGE,
                         "'%s' is no format that can be written; see --list-formats", name);
    const pconv_format *each;
    for (size_t i = 0; !*format && (each = format_at(options, i)); i++)
        if (each->write && find_suffix(each, path, length))
            *format = each;
    if (!*format)
        return error_new(
            PCONV_ERROR_USAGE,
            "%s: the name does not say which format to write; use an ending from --list-formats, or -t FORMAT",
            path);
    const char *suffix = find_suffix(*format, path, length);
    if (*ending)
        *compression = same_text(ending, ".gz") ? COMPRESSION_GZIP : COMPRESSION_ZSTD;
    else
        *compression = ((*format)->traits & PCONV_FORMAT_GZIPPED) &&
                               (!suffix || suffix == *(*format)->suffixes)
                           ? COMPRESSION_GZIP
                           : COMPRESSION_NONE;
    return NULL;
}
