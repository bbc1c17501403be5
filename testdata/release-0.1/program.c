/*
 * A program for the headers of release 0.1. It prints the members of the structs that it shares
 * with the library, so that one which has moved is noticed.
 *
 *     program build               builds a profile and walks it
 *     program convert INPUT       converts to collapsed stacks
 *     program name ELF ADDRESS    names an address
 */
#include <inttypes.h>
#include <libconvert/libconvert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(pconv_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", pconv_error_get_message(error));
    pconv_error_free(error);
    exit(1);
}

static void print_answer(const pconv_answer *answer)
{
    for (const pconv_frame *frame = answer->frame; frame; frame = frame->caller)
        printf("%s %s %s:%" PRIu32 "\n", answer->kind, frame->function, frame->file, frame->line);
    if (!answer->frame)
        printf("%s %s %s+%#" PRIx64 "\n", answer->kind, answer->build_id, answer->module,
               answer->offset);
}

static pconv_error *print_sample(void *context, const pconv_sample *sample)
{
    (void)context;
    printf("%s: %" PRId64 " x %" PRId64 " = %" PRId64 " %s\n", sample->event, sample->count,
           sample->period, sample->weight, sample->unit);
    printf("%s %d/%d on %d at %" PRIu64 "\n", sample->comm, sample->pid, sample->tid, sample->cpu,
           sample->time);
    for (size_t i = 0; i < sample->label_count; i++)
        printf("%s=%s\n", sample->labels[i].key, sample->labels[i].text);
    for (size_t i = 0; i < sample->depth; i++)
        print_answer(sample->stack[i]);
    return NULL;
}

static void build(void)
{
    pconv_interpreter_symbol symbol = {
        .size = sizeof symbol, .id = 1, .module = "shop", .name = "pay", .file = "shop.rb"};
    uint64_t interpreter = PCONV_INTERPRETER_FRAME(1, 12), user = 0x1010;
    pconv_label label = {.key = "host", .text = "web1"};
    pconv_raw_sample sample = {
        .size = sizeof sample,
        .pid = 7,
        .tid = 8,
        .has_cpu = true,
        .cpu = 2,
        .comm = "app",
        .interpreter = &interpreter,
        .interpreter_depth = 1,
        .user = &user,
        .user_depth = 1,
        .value = 3,
        .time = 500,
        .labels = &label,
        .label_count = 1,
    };
    pconv_builder *builder;
    pconv_profile *profile;
    check(pconv_builder_new(NULL, NULL, &builder));
    check(pconv_builder_set_event(builder, "cpu", "nanoseconds", 10));
    check(pconv_builder_add_sample(builder, &sample));
    /* The release allows a sample to come before what names it. */
    check(pconv_builder_add_mapping(builder, 7, 0x1000, 0x2000, 0x3000, "/no/such/app", "abcd"));
    check(pconv_builder_add_interpreter_symbol(builder, &symbol));
    check(pconv_builder_finish(builder, &profile));
    check(pconv_profile_each_sample(profile, true, print_sample, NULL));
    pconv_profile_free(profile);
}

static void convert(const char *input)
{
    pconv_options *options;
    pconv_job *job;
    void *bytes;
    size_t size;
    check(pconv_options_new(&options));
    check(pconv_options_set(options, "hide", "^main$"));
    check(pconv_job_new(options, &job));
    check(pconv_job_add_input(job, input));
    check(pconv_job_add_output_memory(job, &bytes, &size, "collapsed"));
    check(pconv_job_run(job, NULL));
    fwrite(bytes, 1, size, stdout);
    free(bytes);
    pconv_job_free(job);
    pconv_options_free(options);
}

static void name(const char *path, uint64_t address)
{
    pconv_symbols *symbols;
    check(pconv_symbols_open_elf(NULL, NULL, path, &symbols));
    check(pconv_symbols_look_up(symbols, &address, 1));
    print_answer(pconv_symbols_answer(symbols, 0));
    pconv_symbols_free(symbols);
}

int main(int count, char **words)
{
    if (count == 2 && strcmp(words[1], "build") == 0)
        build();
    else if (count == 3 && strcmp(words[1], "convert") == 0)
        convert(words[2]);
    else if (count == 4 && strcmp(words[1], "name") == 0)
        name(words[2], strtoull(words[3], NULL, 0));
    else
        return 2;
    return 0;
}
