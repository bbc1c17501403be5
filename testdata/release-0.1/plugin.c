/*
 * A plug-in for the headers of release 0.1. It reads and writes lines of "WEIGHT LEAF ... ROOT",
 * and uses each member of the host table, so that one which has moved is noticed.
 */
#include <inttypes.h>
#include <libconvert/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "words\n"
#define MOST_FRAMES 8

static const pconv_host *pconv;
static char context[] = "context";

static bool recognize(const uint8_t *head, size_t size)
{
    return size >= strlen(MAGIC) && memcmp(head, MAGIC, strlen(MAGIC)) == 0;
}

static pconv_error *read_line(pconv_builder *builder, char *line, uint32_t *next_id)
{
    char *rest;
    uint64_t frames[MOST_FRAMES];
    pconv_raw_sample sample = {.size = sizeof sample, .pid = 7, .tid = 7, .interpreter = frames};
    sample.value = strtoll(line, &rest, 10);
    if (!sample.value)
        return pconv->builder_note_damage(builder, "a line has no weight");
    for (char *word; sample.interpreter_depth < MOST_FRAMES && (word = strtok_r(NULL, " ", &rest));
         ++*next_id) {
        pconv_interpreter_symbol symbol = {.size = sizeof symbol, .id = *next_id, .name = word};
        pconv_error *error = pconv->builder_add_interpreter_symbol(builder, &symbol);
        if (error)
            return error;
        frames[sample.interpreter_depth++] = PCONV_INTERPRETER_FRAME(*next_id, 0);
    }
    return pconv->builder_add_sample(builder, &sample);
}

/* Adds one sample that stays unnamed, so that the profile has a mapping and a gap. */
static pconv_error *add_native_sample(pconv_builder *builder)
{
    static const uint64_t address = 0x1010;
    pconv_raw_sample sample = {
        .size = sizeof sample, .pid = 7, .tid = 7, .user = &address, .user_depth = 1, .value = 1};
    pconv_error *error =
        pconv->builder_add_mapping(builder, 7, 0x1000, 0x2000, 0, "/no/such/app", NULL);
    return error ? error : pconv->builder_add_sample(builder, &sample);
}

static pconv_error *read_words(pconv_builder *builder, const pconv_input *input)
{
    char text[256] = "", *rest = text;
    size_t got;
    if (pconv->input_size(input) >= sizeof text || pconv->input_context(input) != context)
        return pconv->error_new(PCONV_ERROR_INPUT, pconv->input_name(input));
    pconv->builder_set_capture(builder, 1000, 50);
    pconv_error *error = pconv->input_read(input, strlen(MAGIC), text, sizeof text - 1, &got);
    if (!error)
        error = pconv->builder_set_event(builder, "cpu", "nanoseconds", 10);
    uint32_t next_id = 1;
    for (char *line; !error && (line = strtok_r(NULL, "\n", &rest));)
        error = read_line(builder, line, &next_id);
    return error ? error : add_native_sample(builder);
}

static pconv_error *put(pconv_sink *sink, const char *text)
{
    return pconv->sink_write(sink, text, strlen(text));
}

static pconv_error *put_sample(void *sink, const pconv_sample *sample)
{
    char text[64];
    snprintf(text, sizeof text, "%" PRId64, sample->weight);
    pconv_error *error = put(sink, text);
    for (size_t i = 0; !error && i < sample->depth; i++) {
        const pconv_frame *frame = sample->stack[i]->frame;
        snprintf(text, sizeof text, " %s", frame ? frame->function : "?");
        error = put(sink, text);
    }
    return error ? error : put(sink, "\n");
}

static pconv_error *put_mapping(void *sink, const pconv_mapping *mapping)
{
    char text[128];
    snprintf(text, sizeof text, "mapping %s %#" PRIx64 "\n", mapping->path, mapping->limit);
    return put(sink, text);
}

static pconv_error *put_gap(void *sink, const pconv_gap *gap)
{
    char text[64];
    snprintf(text, sizeof text, "gap %s %" PRIu64 "\n",
             gap->cause == PCONV_GAP_NO_SYMBOLS ? "no-symbols" : "other", gap->frames);
    return put(sink, text);
}

static pconv_error *write_words(const pconv_profile *profile, pconv_sink *sink)
{
    char text[128];
    int64_t start, duration;
    pconv->profile_get_capture(profile, &start, &duration);
    snprintf(text, sizeof text, "%s %" PRId64 " %" PRId64 "\n",
             (const char *)pconv->sink_context(sink), start, duration);
    pconv_error *error = put(sink, text);
    if (!error)
        error = pconv->profile_each_sample(profile, false, put_sample, sink);
    if (!error)
        error = pconv->profile_each_mapping(profile, put_mapping, sink);
    return error ? error : pconv->profile_each_gap(profile, put_gap, sink);
}

static bool errors_keep_their_parts(void)
{
    pconv_error *error = pconv->error_new(PCONV_ERROR_USAGE, "trial");
    bool are_kept = pconv->error_get_code(error) == PCONV_ERROR_USAGE &&
                    strcmp(pconv->error_get_message(error), "trial") == 0;
    pconv->error_free(error);
    return are_kept;
}

pconv_error *pconv_plugin_init(const pconv_host *host, pconv_options *options)
{
    static const pconv_format words = {
        .size = sizeof words,
        .name = "words",
        .description = "a weight and the names of a stack",
        .suffixes = {".words"},
        .context = context,
        .recognize = recognize,
        .read = read_words,
        .write = write_words,
    };
    pconv = host;
    if (host->version < PCONV_HOST_VERSION || !errors_keep_their_parts())
        return host->error_new(PCONV_ERROR_USAGE, "the host table has changed");
    return host->options_add_format(options, &words);
}
