/*
 * An emitter as a plug-in: a CSV row for each stack, with the function that it ends in.
 *
 *     cc -shared -fPIC csv_plugin.c -o csv.so
 *     pconv --plugin csv.so perf.data -o leaves.csv
 */
#include <inttypes.h>
#include <libconvert/plugin.h>
#include <stdio.h>
#include <string.h>

/* The library is reached through this table, so the plug-in links with nothing. */
static const pconv_host *pconv;

static pconv_error *put(pconv_sink *sink, const char *text)
{
    return pconv->sink_write(sink, text, strlen(text));
}

static pconv_error *put_field(pconv_sink *sink, const char *text)
{
    pconv_error *error = put(sink, "\"");
    for (; !error && text && *text; text++)
        error = *text == '"' ? put(sink, "\"\"") : pconv->sink_write(sink, text, 1);
    return error ? error : put(sink, "\",");
}

static pconv_error *put_row(void *sink, const pconv_sample *sample)
{
    const pconv_frame *leaf = sample->depth ? sample->stack[0]->frame : NULL;
    const char *fields[] = {sample->is_base ? "base" : "", sample->event, sample->unit,
                            sample->comm, leaf ? leaf->function : NULL};
    pconv_error *error = NULL;
    for (size_t i = 0; !error && i < sizeof fields / sizeof *fields; i++)
        error = put_field(sink, fields[i]);
    char weight[48];
    if (sample->decimals)
        snprintf(weight, sizeof weight, "%" PRId64 "e-%u\n", sample->weight, sample->decimals);
    else
        snprintf(weight, sizeof weight, "%" PRId64 "\n", sample->weight);
    return error ? error : put(sink, weight);
}

static pconv_error *write_csv(const pconv_profile *profile, pconv_sink *sink)
{
    pconv_error *error = put(sink, "side,event,unit,comm,function,weight\n");
    return error ? error : pconv->profile_each_sample(profile, false, put_row, sink);
}

pconv_error *pconv_plugin_init(const pconv_host *host, pconv_options *options)
{
    static const pconv_format csv = {
        .size = sizeof csv,
        .name = "csv",
        .description = "the function that each stack ends in",
        .suffixes = {".csv"},
        .write = write_csv,
    };
    /* This runs for each options object, perhaps while a job of an earlier one is writing. */
    if (!pconv)
        pconv = host;
    return host->options_add_format(options, &csv);
}
