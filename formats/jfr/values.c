#include "formats/jfr/values.h"

#include "formats/jfr/encoding.h"

#define DEEPEST_VALUE 16

void jfr_values_deinit(struct jfr_values *values)
{
    jfr_types_deinit(&values->types);
    table_deinit(&values->constants);
    arena_deinit(&values->kept);
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST_VALUE bounds it */
static void skip_field(const struct jfr_types *types, const struct jfr_field *field,
                       struct cursor *bytes, unsigned depth);

/* A type without fields is refused, so every value takes some bytes and the work is bounded. */
static void skip_value(const struct jfr_types *types, const struct jfr_type *type,
                       struct cursor *bytes, unsigned depth)
{
    if (!type || depth > DEEPEST_VALUE || (type->encoding == ENCODED_FIELDS && !type->field_count))
        cursor_fail(bytes);
    else if (type->encoding == ENCODED_NUMBER)
        jfr_number(bytes);
    else if (type->encoding == ENCODED_STRING)
        jfr_skip_string(bytes);
    else if (type->encoding != ENCODED_FIELDS)
        cursor_take(bytes, type->encoding == ENCODED_BYTE    ? 1
                           : type->encoding == ENCODED_FLOAT ? 4
                                                             : 8);
    else
        for (size_t i = 0; i < type->field_count && !bytes->overrun; i++)
            skip_field(types, &types->fields.items[type->first_field + i], bytes, depth + 1);
}

static void skip_field(const struct jfr_types *types, const struct jfr_field *field,
                       struct cursor *bytes, unsigned depth)
{
    for (uint64_t left = field->is_array ? jfr_number(bytes) : 1; left && !bytes->overrun; left--) {
        if (field->is_constant)
            jfr_number(bytes);
        else
            skip_value(types, field->type, bytes, depth);
    }
}
/* NOLINTEND(misc-no-recursion) */

pconv_error *jfr_add_constants(struct jfr_values *values, struct cursor *body)
{
    TRY_ALLOC(body->at = (uint8_t *)arena_copy(&values->kept, (const char *)body->at, body->left));
    for (int unused = 0; unused < 3; unused++) /* its time, its duration, and the one before it */
        jfr_number(body);
    cursor_u8(body); /* why it was written */
    for (uint64_t pools = jfr_number(body); pools && !body->overrun; pools--) {
        uint64_t type_id = jfr_number(body);
        const struct jfr_type *type = jfr_type_of(&values->types, type_id);
        for (uint64_t left = jfr_number(body); left && !body->overrun; left--) {
            struct jfr_constant constant = {jfr_number(body), type_id, .meaning = NO_ID};
            uint32_t id;
            constant.bytes = body->at;
            skip_value(&values->types, type, body, 0);
            constant.size = (size_t)(body->at - constant.bytes);
            if (!body->overrun)
                TRY(table_intern(&values->constants, &constant, &id));
        }
    }
    return NULL;
}

void jfr_take_record(const struct jfr_values *values, const struct jfr_type *type,
                     struct cursor *bytes, struct jfr_record *record)
{
    if (!type || !type->field_count)
        cursor_fail(bytes);
    for (size_t i = 0; type && !bytes->overrun && i < type->field_count; i++) {
        const struct jfr_field *field = &values->types.fields.items[type->first_field + i];
        record->places[field->role].field = field;
        record->places[field->role].at = bytes->at;
        skip_field(&values->types, field, bytes, 0);
    }
    record->roles = type && !bytes->overrun ? type->roles : 0;
    record->end = bytes->at;
}

static struct cursor bytes_of(const struct jfr_record *record, enum jfr_role role)
{
    const uint8_t *at = record->places[role].at;
    return cursor_over(at, (size_t)(record->end - at), false);
}

int64_t jfr_get_number(const struct jfr_record *record, enum jfr_role role)
{
    const struct jfr_field *field = jfr_has(record, role) ? record->places[role].field : NULL;
    if (!field || field->is_array || field->is_constant)
        return 0;
    struct cursor bytes = bytes_of(record, role);
    return field->type->encoding == ENCODED_NUMBER ? (int64_t)jfr_number(&bytes)
           : field->type->encoding == ENCODED_BYTE ? cursor_u8(&bytes)
                                                   : 0;
}

static struct jfr_value take_constant(const struct jfr_values *values, const struct jfr_type *type,
                                      struct cursor bytes)
{
    struct jfr_constant wanted = {jfr_number(&bytes), type ? type->id : 0};
    uint32_t id = type ? table_find(&values->constants, &wanted) : NO_ID;
    if (id == NO_ID)
        return (struct jfr_value){0};
    struct jfr_constant *found = &values->constants.items[id];
    return (struct jfr_value){type, cursor_over(found->bytes, found->size, false), found};
}

static struct jfr_value value_of(const struct jfr_values *values, const struct jfr_field *field,
                                 struct cursor bytes)
{
    if (!field->is_constant)
        return (struct jfr_value){field->type, bytes};
    return field->is_array ? (struct jfr_value){0} : take_constant(values, field->type, bytes);
}

struct jfr_value jfr_get(const struct jfr_values *values, const struct jfr_record *record,
                         enum jfr_role role)
{
    return jfr_has(record, role)
               ? value_of(values, record->places[role].field, bytes_of(record, role))
               : (struct jfr_value){0};
}

pconv_error *jfr_add_text(const struct jfr_values *values, const struct jfr_record *record,
                          enum jfr_role role, struct text *text)
{
    struct jfr_value value = jfr_get(values, record, role);
    for (unsigned depth = 0; value.type && depth < DEEPEST_VALUE; depth++) {
        struct cursor rest = value.bytes;
        if (value.type->encoding != ENCODED_STRING && value.type->field_count != 1)
            break;
        if (value.type->encoding != ENCODED_STRING)
            value = value_of(values, &values->types.fields.items[value.type->first_field], rest);
        else if (cursor_u8(&rest) == STRING_CONSTANT)
            value = take_constant(values, value.type, rest);
        else
            return jfr_take_string(&value.bytes, text);
    }
    return NULL;
}

pconv_error *jfr_add_class_name(const struct jfr_values *values, struct jfr_value class,
                                struct text *text)
{
    struct jfr_record record;
    jfr_take_record(values, class.type, &class.bytes, &record);
    return jfr_add_text(values, &record, ROLE_NAME, text);
}
