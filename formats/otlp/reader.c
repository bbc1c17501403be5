/* A file holds one or more messages: joined, each after its length, or as lines of JSON. */
#include "formats/otlp/otlp.h"
#include "formats/otlp/samples.h"
#include "io/file.h"
#include "io/json_stream.h"
#include "io/protobuf.h"
#include "io/size_limits.h"

#include <inttypes.h>

#define LENGTH_SIZE 4

/* What the samples' fields show of the schema's version. */
struct evidence {
    bool of_old, of_new;
    bool has_lists;                /* in field 2; without any, both versions read alike */
    bool against_old, against_new; /* from samples that fit both by the kinds of their fields */
};

static void samples_deinit(struct otlp_samples *samples)
{
    otlp_entries_deinit(&samples->entries);
}

/* Its first field holds messages, where pprof's holds numbers. */
static bool starts_message(struct cursor cursor)
{
    enum {
        FIRST_MESSAGE = 0x0a,
        SECOND_MESSAGE = 0x12
    };
    if (cursor_u8(&cursor) != FIRST_MESSAGE || !cursor_uleb(&cursor))
        return false;
    uint8_t tag = cursor_u8(&cursor);
    if (tag == FIRST_MESSAGE) {
        cursor_take(&cursor, cursor_uleb(&cursor));
        tag = cursor_u8(&cursor);
    }
    if (tag != SECOND_MESSAGE || !cursor_uleb(&cursor))
        return false;
    tag = cursor_u8(&cursor);
    return tag == FIRST_MESSAGE || tag == SECOND_MESSAGE;
}

/* The collector's file exporter puts the length before each message. */
static bool has_lengths(const uint8_t *head, size_t size)
{
    return size > LENGTH_SIZE && !*head &&
           starts_message(cursor_over(head + LENGTH_SIZE, size - LENGTH_SIZE, false));
}

/* A tool that sorts the keys puts the dictionary first. */
static bool is_json(const uint8_t *head, size_t size)
{
    return json_head_has_outer_key(head, size, "resourceProfiles") ||
           (json_head_has_outer_key(head, size, "dictionary") &&
            (json_head_has_key(head, size, "attributeTable") ||
             json_head_has_key(head, size, "mappingTable")));
}

static bool recognize_otlp(const uint8_t *head, size_t size)
{
    return starts_message(cursor_over(head, size, false)) || has_lengths(head, size) ||
           is_json(head, size);
}

/*
 * Version 1.10 renumbered the values, attributes and link of a sample from 2, 3 and 4 to 4, 2
 * and 3. Lists have a length and a link has none, which mostly tells the two apart.
 */
static void weigh_sample(struct cursor sample, size_t attributes, struct evidence *evidence)
{
    size_t listed = 0, times = 0;
    bool are_indexes = true;
    for (struct wire_field field; wire_next(&sample, &field);) {
        evidence->of_old |= field.number == (field.has_length ? 3 : 4);
        evidence->of_new |= field.number == (field.has_length ? 4 : 3);
        times += field.number == 5 ? field.bytes.left / sizeof(uint64_t) : 0;
        for (; field.number == 2 && field.bytes.left; listed++)
            are_indexes &= cursor_uleb(&field.bytes) - 1 < attributes - (attributes > 0);
    }
    evidence->against_old |= times && listed && listed != times;
    evidence->against_new |= listed && (!times || !are_indexes);
    evidence->has_lists |= listed > 0;
}

/* Goes down through the resources, their scopes and their profiles, which are all field 2. */
/* NOLINTNEXTLINE(misc-no-recursion): it stops at the third level */
static void weigh_message(struct cursor message, unsigned depth, size_t attributes,
                          struct evidence *evidence)
{
    for (struct wire_field field; wire_next(&message, &field);) {
        if (field.number == 2 && depth == 2)
            weigh_sample(field.bytes, attributes, evidence);
        else if (field.number == 2)
            weigh_message(field.bytes, depth + 1, attributes, evidence);
    }
}

static pconv_error *find_version(struct otlp_samples *samples, struct cursor resources,
                                 const pconv_input *input)
{
    struct evidence evidence = {0};
    for (struct wire_field field; wire_next(&resources, &field);)
        if (field.number == DATA_RESOURCES)
            weigh_message(field.bytes, 0, samples->entries.tables[OTLP_ATTRIBUTES].count,
                          &evidence);
    bool is_plain = evidence.of_old != evidence.of_new;
    samples->has_old_numbers = is_plain ? evidence.of_old : evidence.against_new;
    if (is_plain || evidence.against_new || evidence.against_old || !evidence.has_lists)
        return NULL;
    return error_new(
        PCONV_ERROR_INPUT,
        "%s: its samples fit both OTLP 1.9 and 1.10, which number their fields differently; export it as JSON",
        input->name);
}

/* The message is the resources and, unless it is cut short, the dictionary. */
static pconv_error *read_message(pconv_builder *builder, const pconv_input *input,
                                 struct cursor message, bool is_from_json)
{
    SCOPED(samples_deinit) struct otlp_samples samples = {{builder}};
    struct cursor rest = message;
    for (struct wire_field field; wire_next(&rest, &field);)
        if (field.number == DATA_DICTIONARY)
            TRY(otlp_entries_load(&samples.entries, field.bytes));
    /* Version 1.7 had a table of units in its place, and no empty first entry. */
    const Otlp__Stack *first = otlp_entry(&samples.entries, OTLP_STACKS, 0);
    if (!first || first->base.n_unknown_fields)
        return error_new(
            PCONV_ERROR_INPUT,
            "%s: this OTLP message has no table of stacks: it is cut short, holds no profiles, or is older than version 1.8",
            input->name);
    if (!is_from_json)
        TRY(find_version(&samples, message, input));
    for (struct wire_field field; wire_next(&message, &field);)
        if (field.number == DATA_RESOURCES)
            TRY(otlp_add_resource(&samples, field.bytes));
    if (!samples.skipped)
        return NULL;
    return feedback_damage(
        builder_feedback(builder),
        "%s: skipped %" PRIu64
        " samples or profiles that are malformed, or refer to something that the dictionary lacks",
        input->name, samples.skipped);
}

/* Without lengths, a message ends once it has had both a dictionary and resources, and one of them
 * comes again. */
static struct cursor take_message(struct cursor *file, bool has_length)
{
    if (has_length)
        return cursor_split(file, cursor_u32(file));
    struct cursor ahead = *file;
    size_t size = 0;
    uint64_t first = 0;
    bool has_other = false, has_dictionary = false;
    for (struct wire_field field; wire_next(&ahead, &field); size = file->left - ahead.left) {
        first = first ? first : field.number;
        if (has_other && field.number == first)
            break;
        has_other |= field.number != first;
        has_dictionary |= field.number == DATA_DICTIONARY;
    }
    if (ahead.overrun && !(has_dictionary && has_other))
        cursor_fail(file);
    return cursor_split(file, size);
}

static pconv_error *read_binary(pconv_builder *builder, const pconv_input *input)
{
    AUTO_FREE uint8_t *content = NULL;
    TRY(check_memory_limit(input->name, "the OTLP file", input->size));
    TRY_ALLOC(content = malloc((size_t)input->size + 1));
    TRY(file_read_at(input->fd, input->name, 0, content, (size_t)input->size));
    bool has_length = has_lengths(content, (size_t)input->size);
    for (struct cursor file = cursor_over(content, (size_t)input->size, !HOST_IS_BIG_ENDIAN);
         file.left;) {
        uint64_t offset = input->size - file.left;
        struct cursor message = take_message(&file, has_length);
        if (message.overrun && !offset)
            return error_new(PCONV_ERROR_INPUT,
                             "%s: the OTLP message is cut short or damaged before offset %" PRIu64
                             ", and nothing can be named without its dictionary",
                             input->name, input->size);
        if (message.overrun)
            return feedback_damage(builder_feedback(builder),
                                   "%s: the OTLP message at offset %" PRIu64
                                   " is cut short or damaged",
                                   input->name, offset);
        TRY(read_message(builder, input, message, false));
    }
    return NULL;
}

static pconv_error *read_otlp(pconv_builder *builder, const pconv_input *input)
{
    AUTO_FREE struct text text = {0};
    SCOPED(json_stream_destroy) struct json_stream *json = NULL;
    TRY(input_read_head(input, &text));
    if (!is_json((const uint8_t *)text.data, text.size))
        return read_binary(builder, input);
    TRY(json_stream_create(input, builder_feedback(builder), &json));
    while (json_next_document(json)) {
        text.size = 0;
        TRY(otlp_pack_json(json, &text));
        if (json_is_sound(json))
            TRY(read_message(builder, input, cursor_over(text.data, text.size, false), true));
    }
    return json_stream_finish(json, "OTLP messages", false);
}

const pconv_format otlp_format = {
    .size = sizeof(pconv_format),
    .name = "otlp",
    .description = "OpenTelemetry profiles, as of opentelemetry-proto v1.11.0; alpha",
    .recognize = recognize_otlp,
    .read = read_otlp,
    .write = otlp_write,
    .suffixes = {".otlp"},
    .traits = PCONV_FORMAT_BINARY | PCONV_FORMAT_TIMELINE,
};
