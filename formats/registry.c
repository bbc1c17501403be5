#include "formats/format.h"

extern const pconv_format perf_format, jfr_format, gperftools_format, otlp_format, pprof_format,
    firefox_format, speedscope_format, chrome_format, cpuprofile_format, jsonl_format,
    jemalloc_format, dtrace_format, bpftrace_format, bpftool_format, bcc_format, perf_script_format,
    collapsed_format, flamegraph_format, top_format, top_json_format, source_format, tree_format,
    asm_format;

/* Inputs are offered to the readers in this order, and output names to the emitters. */
static const pconv_format *const formats[] = {
    &perf_format,       &jfr_format,        &gperftools_format, &otlp_format,
    &pprof_format,      &firefox_format,    &speedscope_format, &chrome_format,
    &cpuprofile_format, &jsonl_format,      &jemalloc_format,   &dtrace_format,
    &bpftrace_format,   &bpftool_format,    &bcc_format,        &perf_script_format,
    &collapsed_format,  &flamegraph_format, &top_format,        &top_json_format,
    &source_format,     &tree_format,       &asm_format,
};

const pconv_format *builtin_format(size_t index)
{
    return index < COUNT_OF(formats) ? formats[index] : NULL;
}
