#include "formats/pprof/tables.h"

#include "formats/pprof/plan.h"
#include "io/file.h"
#include "io/size_limits.h"

#include <inttypes.h>

enum {
    FIELD_TYPES = 1,
    FIELD_PERIOD_TYPE = 11,
    FIELD_COMMENTS = 13,
    LAST_FIELD = 15
};

/* Text can parse as protobuf by chance. A real profile always has other control bytes too. */
static bool is_text(const uint8_t *head, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (head[i] < ' ' && head[i] != '\t' && head[i] != '\n' && head[i] != '\r')
            return false;
    return true;
}

/* Whether a part of a profile has its fields of the right kinds. Later versions may add fields. */
static bool is_well_formed(struct wire_field part)
{
    /* A bit for each field that is a number, and for each that is a message. */
    static const struct {
        unsigned numbers, messages;
    } kinds[LAST_FIELD + 1] = {
        [FIELD_TYPES] = {0x6},      [FIELD_SAMPLES] = {0, 0x8},
        [FIELD_MAPPINGS] = {0x7fe}, [FIELD_LOCATIONS] = {0x2e, 0x10},
        [FIELD_FUNCTIONS] = {0x3e}, [FIELD_PERIOD_TYPE] = {0x6},
    };
    for (struct wire_field field; wire_next(&part.bytes, &field);) {
        unsigned others =
            field.has_length ? kinds[part.number].numbers : kinds[part.number].messages;
        if (!field.number || (field.number <= LAST_FIELD && (others >> field.number & 1)))
            return false;
    }
    return !part.bytes.overrun;
}

bool tables_recognize(const uint8_t *head, size_t size)
{
    struct cursor message = cursor_over(head, size, false);
    size_t fields = 0, with_length = 0, parts = 0, strings = 0;
    for (struct wire_field field; fields < 16 && wire_next(&message, &field); fields++) {
        bool is_message = field.number <= FIELD_STRINGS || field.number == FIELD_PERIOD_TYPE;
        if (!field.number || field.number > LAST_FIELD ||
            (field.number != FIELD_COMMENTS && field.has_length != is_message))
            return false;
        if (field.number == FIELD_STRINGS) {
            if (!strings++ && field.bytes.left)
                return false;
        } else if (is_message) {
            if (!is_well_formed(field))
                return false;
            parts += field.bytes.left > 0;
        }
        with_length += field.has_length;
    }
    return with_length >= (message.overrun ? 4 : 2) && (parts || strings) && !is_text(head, size);
}

static pconv_error *malformed(const struct tables *tables, const uint8_t *at)
{
    return error_new(
        PCONV_ERROR_INPUT,
        "%s: the pprof is damaged or cut short: the field at byte %td (once decompressed) is malformed",
        tables->input->name, at - (const uint8_t *)tables->content.data);
}

static pconv_error *unpack(struct tables *tables, const ProtobufCMessageDescriptor *descriptor,
                           struct cursor bytes, const void **message)
{
    TRY(wire_unpack(bytes, descriptor, &tables->arena, message));
    return *message ? NULL : malformed(tables, bytes.at);
}

/* The three kinds all have their id first. */
static pconv_error *add_identified(struct tables *tables, id_table *table,
                                   const ProtobufCMessageDescriptor *descriptor,
                                   struct cursor bytes)
{
    struct identified entry = {.meaning = NO_ID};
    TRY(unpack(tables, descriptor, bytes, &entry.message));
    memcpy(&entry.id, (const char *)entry.message + descriptor->fields[0].offset, sizeof entry.id);
    uint32_t at;
    return table_intern(table, &entry, &at);
}

static pconv_error *take_field(struct tables *tables, struct wire_field *field)
{
    const void *message;
    const char *text;
    if (!field->has_length && field->number <= LAST_FIELD)
        tables->scalars[field->number] = field->value;
    if (!field->has_length)
        return field->number == FIELD_COMMENTS ? vec_push(&tables->comments, field->value) : NULL;
    switch (field->number) {
    case FIELD_TYPES:
        TRY(unpack(tables, &pprof__value_type__descriptor, field->bytes, &message));
        return vec_push(&tables->types, message);
    case FIELD_PERIOD_TYPE:
        TRY(unpack(tables, &pprof__value_type__descriptor, field->bytes, &message));
        tables->period_type = message;
        return NULL;
    case FIELD_MAPPINGS:
        return add_identified(tables, &tables->mappings, &pprof__mapping__descriptor, field->bytes);
    case FIELD_LOCATIONS:
        return add_identified(tables, &tables->locations, &pprof__location__descriptor,
                              field->bytes);
    case FIELD_FUNCTIONS:
        return add_identified(tables, &tables->functions, &pprof__function__descriptor,
                              field->bytes);
    case FIELD_STRINGS:
        TRY_ALLOC(text =
                      arena_copy(&tables->arena, (const char *)field->bytes.at, field->bytes.left));
        return vec_push(&tables->strings, text);
    case FIELD_COMMENTS:
        while (field->bytes.left)
            TRY(vec_push(&tables->comments, cursor_uleb(&field->bytes)));
        return NULL;
    default:
        return NULL;
    }
}

pconv_error *tables_load(struct tables *tables, const pconv_input *input)
{
    tables->input = input;
    TRY(check_memory_limit(input->name, "the pprof", input->size));
    TRY_ALLOC(text_room(&tables->content, input->size));
    tables->content.size = input->size;
    TRY(file_read_at(input->fd, input->name, 0, tables->content.data, input->size));
    struct cursor message = cursor_over(tables->content.data, input->size, false);
    const uint8_t *start = message.at;
    size_t checked = 0;
    for (struct wire_field field; wire_next(&message, &field); start = message.at) {
        TRY(take_field(tables, &field));
        /* An empty message takes two bytes in the file, and forty times that here. */
        if (tables->arena.size > checked + checked / 8)
            TRY(check_memory_limit(input->name, "the pprof",
                                   input->size + (checked = tables->arena.size)));
    }
    if (message.overrun)
        return malformed(tables, start);
    if (!tables->strings.count || *tables->strings.items[0])
        return error_new(
            PCONV_ERROR_INPUT,
            "%s: the pprof is damaged or cut short: it has no table of strings that starts with the empty one",
            input->name);
    return NULL;
}

void tables_deinit(struct tables *tables)
{
    free(tables->content.data);
    arena_deinit(&tables->arena);
    free(tables->strings.items);
    free(tables->types.items);
    free(tables->comments.items);
    table_deinit(&tables->mappings);
    table_deinit(&tables->locations);
    table_deinit(&tables->functions);
}
