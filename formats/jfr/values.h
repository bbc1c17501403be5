/*
 * The values of a chunk. Events refer to stacks, threads and names by the keys of constants, which
 * may stand anywhere in the chunk. A constant is decoded only when an event needs it.
 */
#pragma once

#include "formats/jfr/types.h"

struct jfr_constant {
    uint64_t key, type_id;
    const uint8_t *bytes;
    size_t size;
    uint32_t meaning; /* what the reader has made of it; NO_ID until then */
};

/* A zeroed one is empty. */
struct jfr_values {
    struct jfr_types types;
    TABLE(struct jfr_constant, type_id) constants;
    struct arena kept; /* the events that the constants lie in */
};

void jfr_values_deinit(struct jfr_values *values);

/* Copies the body of a checkpoint event. It sets the cursor's `overrun` if that is malformed. */
MUST_CHECK pconv_error *jfr_add_constants(struct jfr_values *values, struct cursor *body);

/* One that is absent has no type. */
struct jfr_value {
    const struct jfr_type *type;
    struct cursor bytes;
    struct jfr_constant *constant; /* NULL unless it is one */
};

/* The fields of a value that have a role. */
struct jfr_record {
    uint32_t roles;
    const uint8_t *end;
    struct {
        const struct jfr_field *field;
        const uint8_t *at;
    } places[ROLES];
};

/* Steps over a value of the type, which may be NULL. A malformed value has no roles. */
void jfr_take_record(const struct jfr_values *values, const struct jfr_type *type,
                     struct cursor *bytes, struct jfr_record *record);

static inline bool jfr_has(const struct jfr_record *record, enum jfr_role role)
{
    return record->roles >> role & 1;
}

/* A number or a boolean; 0 if the record lacks it. */
int64_t jfr_get_number(const struct jfr_record *record, enum jfr_role role);
/* For an array, the type is that of its items, and the bytes start with their number. */
struct jfr_value jfr_get(const struct jfr_values *values, const struct jfr_record *record,
                         enum jfr_role role);
/* Appends a string, which may be wrapped in a type of one field. */
MUST_CHECK pconv_error *jfr_add_text(const struct jfr_values *values,
                                     const struct jfr_record *record, enum jfr_role role,
                                     struct text *text);
/* Appends the name of a class as its class file has it, such as "java/lang/String". */
MUST_CHECK pconv_error *jfr_add_class_name(const struct jfr_values *values, struct jfr_value class,
                                           struct text *text);
