#include "formats/format.h"

#include <libconvert/formats.h>

extern const pconv_format perf_format, pprof_format, speedscope_format, chrome_format,
    cpuprofile_format, jsonl_format, bpftrace_format, bpftool_format, bcc_format,
    perf_script_format, collapsed_format, flamegraph_format, top_format, top_json_format,
    source_format, otlp_format;

/* Inputs are offered to the readers in this order, and output names to the emitters. */
static const pconv_format *const formats[] = {
    &perf_format,       &pprof_format,       &speedscope_format, &chrome_format,
    &cpuprofile_format, &jsonl_format,       &bpftrace_format,   &bpftool_format,
    &bcc_format,        &perf_script_format, &collapsed_format,  &flamegraph_format,
    &otlp_format,       &top_format,         &top_json_format,   &source_format,
};

const pconv_format *format_at(const pconv_options *options, size_t index)
{
    size_t added = options ? options->formats.count : 0;
    if (index < added)
        return options->formats.items[index];
    return index - added < COUNT_OF(formats) ? formats[index - added] : NULL;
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
    return index < COUNT_OF(formats) ? formats[index]->name : NULL;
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
