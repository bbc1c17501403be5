/*
 * A JFR chunk describes its own events and constants: each is of a type, which is a list of named
 * fields. Their order and their numbers differ between JDKs and profilers, so none is assumed.
 */
#pragma once

#include "base/cursor.h"
#include "base/string_pool.h"
#include "base/table.h"
#include "base/text.h"

/* What a field means to pconv, which its name decides. */
enum jfr_role {
    ROLE_NONE,
    ROLE_START_TIME,
    ROLE_DURATION,
    ROLE_THREAD,
    ROLE_STACK,
    ROLE_STATE,
    ROLE_SAMPLES,
    ROLE_WEIGHT,
    ROLE_OBJECT_SIZE,
    ROLE_CLASS,
    ROLE_ID,
    ROLE_NAME,
    ROLE_VALUE,
    ROLE_PID,
    ROLE_JAVA_NAME,
    ROLE_OS_NAME,
    ROLE_OS_ID,
    ROLE_TRUNCATED,
    ROLE_FRAMES,
    ROLE_METHOD,
    ROLE_LINE,
    ROLE_TYPE,
    ROLE_DESCRIPTOR,
    ROLES
};

enum jfr_encoding {
    ENCODED_FIELDS,
    ENCODED_NUMBER,
    ENCODED_BYTE,
    ENCODED_FLOAT,
    ENCODED_DOUBLE,
    ENCODED_STRING,
};

struct jfr_field {
    uint64_t type_id;
    const struct jfr_type *type; /* NULL if the metadata lacks it */
    enum jfr_role role;
    bool is_constant; /* it holds the key of a constant, not the value */
    bool is_array;
    uint32_t nanoseconds; /* in each unit of a span of time; 0 if it is in ticks */
};

struct jfr_type {
    uint64_t id;
    const char *name;
    enum jfr_encoding encoding;
    size_t first_field, field_count;
    uint32_t roles; /* a bit for each that its fields have */
};

/* A zeroed one has no types. */
struct jfr_types {
    struct string_pool strings;
    TABLE(struct jfr_type, id) list;
    VEC(struct jfr_field) fields;
};

/* Takes the body of a metadata event, and sets the cursor's `overrun` if that is malformed. */
MUST_CHECK pconv_error *jfr_types_read(struct jfr_types *types, struct cursor *body);
void jfr_types_deinit(struct jfr_types *types);

static inline const struct jfr_type *jfr_type_of(const struct jfr_types *types, uint64_t id)
{
    uint32_t at = table_find(&types->list, &id);
    return at == NO_ID ? NULL : &types->list.items[at];
}
