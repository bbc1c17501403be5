#include "formats/format.h"

extern const pconv_format perf_format, pprof_format, speedscope_format, chrome_format,
    cpuprofile_format, jsonl_format, bpftrace_format, bpftool_format, bcc_format,
    perf_script_format, collapsed_format, flamegraph_format, top_format, top_json_format,
    source_format, otlp_format, tree_format, asm_format;

/* Inputs are offered to the readers in this order, and output names to the emitters. */
static const pconv_format *const formats[] = {
    &perf_format,      &pprof_format,      &speedscope_format, &chrome_format, &cpuprofile_format,
    &jsonl_format,     &bpftrace_format,   &bpftool_format,    &bcc_format,    &perf_script_format,
    &collapsed_format, &flamegraph_format, &otlp_format,       &top_format,    &top_json_format,
    &source_format,    &tree_format,       &asm_format,
};

const pconv_format *builtin_format(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index] : NULL;
}
