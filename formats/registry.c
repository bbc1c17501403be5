#include "formats/format.h"

#include <libconvert/formats.h>

extern const struct format perf_format, pprof_format, collapsed_format, jsonl_format, top_format;

/* Inputs are offered to the readers in this order, and output names to the emitters. */
static const struct format *const formats[] = {
    &perf_format, &pprof_format, &collapsed_format, &jsonl_format, &top_format,
};

const struct format *format_at(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index] : NULL;
}

const struct format *format_named(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(formats); i++)
        if (same_text(formats[i]->name, name))
            return formats[i];
    return NULL;
}

const char *pconv_format_name(size_t index)
{
    return format_at(index) ? format_at(index)->name : NULL;
}

unsigned pconv_format_abilities(const char *name)
{
    const struct format *format = format_named(name);
    if (!format)
        return 0;
    return (format->read ? PCONV_FORMAT_READS : 0) | (format->write ? PCONV_FORMAT_WRITES : 0);
}

const char *pconv_format_description(const char *name)
{
    const struct format *format = format_named(name);
    return format ? format->description : NULL;
}

const char *pconv_format_suffix(const char *name, size_t index)
{
    const struct format *format = format_named(name);
    return format && index < COUNT_OF(format->suffixes) ? format->suffixes[index].text : NULL;
}
