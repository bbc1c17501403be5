/* Whole conversions, so that the emitters meet whatever a reader lets through. */
#include "targets.h"

#include "convert/format_list.h"
#include "io/input.h"

/* The size picks one, so that a specimen stays a plain file of its format. */
static const struct variant {
    const char *output;
    const char *options[2][2];
} variants[] = {
    {"pprof"},
    {"collapsed"},
    {"jsonl"},
    {"flamegraph"},
    {"speedscope"},
    {"chrome"},
    {"firefox"},
    {"tree"},
    {"asm"},
    {"top", {{"peek", "."}}},
    {"otlp", {{"start-time", "1700000000"}}},
    {"top", {{"by", "line"}, {"demangle"}}},
    {"top-json", {{"weight", "samples"}, {"hide", "a"}}},
    {"flamegraph", {{"flamechart"}, {"fold-runtime"}}},
    {"collapsed", {{"wall"}, {"lines"}}},
    {"pprof", {{"time", "0,1"}, {"no-inline"}}},
    {"jsonl", {{"strict"}, {"kallsyms", "tests/fuzz/seeds/kallsyms"}}},
};

static pconv_options *options_for(const char *format, const struct variant *variant)
{
    pconv_options *options;
    EXPECT(!pconv_options_new(&options));
    const char *const always[][2] = {
        {"from", format},
        {"jobs", "1"},
        {"symfs", "testdata"},
        {"debug-dir", "testdata"},
        {"bpf-stacks", "testdata/dumps/stacks.txt"},
        {"bpf-key", "pid:u32,user_stack:s32,kernel_stack:s32,comm:char16"}};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        EXPECT(!pconv_options_set(options, always[i][0], always[i][1]));
    for (size_t i = 0; i < COUNT_OF(variant->options) && variant->options[i][0]; i++)
        EXPECT(!pconv_options_set(options, variant->options[i][0], variant->options[i][1]));
    return options;
}

static void expect_readable(const void *bytes, size_t size, const char *format)
{
    pconv_options *options;
    pconv_job *job;
    EXPECT(!pconv_options_new(&options) && !pconv_options_set(options, "from", format) &&
           !pconv_options_set(options, "jobs", "1") &&
           !pconv_options_set(options, "no-symbolize", NULL));
    EXPECT(!pconv_job_new(options, &job) && !pconv_job_add_input_memory(job, bytes, size, format));
    pconv_error *error = pconv_job_run(job, NULL);
    if (error)
        fprintf(stderr, "%s\n", pconv_error_get_message(error));
    EXPECT(!error);
    pconv_job_free(job);
    pconv_options_free(options);
}

static bool is_recognized(const char *name, const struct specimen *specimen)
{
    const pconv_format *format, *first = NULL;
    for (size_t i = 0; (format = format_at(NULL, i)); i++)
        if (format->recognize &&
            format->recognize(specimen->bytes, MIN(specimen->size, HEAD_SIZE)) && !first)
            first = format;
    return first && same_text(first->name, name);
}

bool fuzz_reader(const char *format, const struct specimen *specimen)
{
    static pconv_cache *cache;
    EXPECT(cache || !pconv_cache_new(64 << 20, &cache));
    const struct variant *variant = &variants[specimen->size % COUNT_OF(variants)];
    pconv_options *options = options_for(format, variant);
    if (same_text(format, "bpftool") && specimen->size % 2)
        EXPECT(!pconv_options_set(options, "bpf-stacks", specimen->path));

    pconv_job *job;
    void *output = NULL;
    size_t size;
    EXPECT(!pconv_job_new(options, &job) &&
           !pconv_job_add_input_fd(job, specimen->fd, "specimen") &&
           !pconv_job_add_output_memory(job, &output, &size, variant->output));
    pconv_job_set_cache(job, cache);
    pconv_report *report = NULL;
    if (succeeds(pconv_job_run(job, &report))) {
        const char *said = pconv_report_text(report, PCONV_DETAIL_FULL);
        expect_harmless(said, strlen(said));
        if (!(format_named(NULL, variant->output)->traits & PCONV_FORMAT_BINARY))
            expect_harmless(output, size);
        if (same_text(variant->output, "pprof") || same_text(variant->output, "firefox"))
            expect_readable(output, size, variant->output);
    }
    free(output);
    pconv_report_free(report);
    pconv_job_free(job);
    pconv_options_free(options);
    return is_recognized(format, specimen);
}
