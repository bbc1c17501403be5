#include "convert/format_list.h"

#include <libconvert/formats.h>

const pconv_format *format_at(const pconv_options *options, size_t index)
{
    size_t added = options ? options->formats.count : 0;
    if (index < added)
        return options->formats.items[index];
    return builtin_format(index - added);
}

const pconv_format *format_named(const pconv_options *options, const char *name)
{
    const pconv_format *format;
    for (size_t i = 0; name && (format = format_at(options, i)); i++)
        if (same_text(format->name, name))
            return format;
    return NULL;
}

const char *pconv_format_name(size_t index)
{
    return builtin_format(index) ? builtin_format(index)->name : NULL;
}

unsigned pconv_format_abilities(const char *name)
{
    const pconv_format *format = format_named(NULL, name);
    if (!format)
        return 0;
    return (format->read ? PCONV_FORMAT_READS : 0) | (format->write ? PCONV_FORMAT_WRITES : 0);
}

const char *pconv_format_description(const char *name)
{
    const pconv_format *format = format_named(NULL, name);
    return format ? format->description : NULL;
}

const char *pconv_format_suffix(const char *name, size_t index)
{
    const pconv_format *format = format_named(NULL, name);
    return format && index < COUNT_OF(format->suffixes) ? format->suffixes[index] : NULL;
}
