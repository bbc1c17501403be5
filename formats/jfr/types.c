#include "formats/jfr/types.h"

#include "formats/jfr/encoding.h"

#define DEEPEST_ELEMENT 16

/* The metadata is a tree of elements with attributes, like XML, over a table of strings. */
struct parsing {
    struct jfr_types *types;
    struct cursor *body;
    VEC(const char *) strings;
};

struct element {
    const char *tag, *name, *id, *type, *value;
    bool is_constant, is_array;
};

static void parsing_deinit(struct parsing *parsing)
{
    free(parsing->strings.items);
}

void jfr_types_deinit(struct jfr_types *types)
{
    pool_deinit(&types->strings);
    table_deinit(&types->list);
    free(types->fields.items);
}

static enum jfr_role role_of(const char *name)
{
    static const char *const names[ROLES][4] = {
        [ROLE_START_TIME] = {"startTime"},
        [ROLE_DURATION] = {"duration"},
        [ROLE_THREAD] = {"sampledThread", "eventThread"},
        [ROLE_STACK] = {"stackTrace"},
        [ROLE_STATE] = {"state"},
        [ROLE_SAMPLES] = {"samples", "lostSamples"},
        [ROLE_WEIGHT] = {"weight", "tlabSize", "size", "samplingPeriod"},
        [ROLE_OBJECT_SIZE] = {"allocationSize"},
        [ROLE_CLASS] = {"objectClass", "monitorClass", "parkedClass"},
        [ROLE_ID] = {"id"},
        [ROLE_NAME] = {"name"},
        [ROLE_VALUE] = {"value"},
        [ROLE_PID] = {"pid"},
        [ROLE_JAVA_NAME] = {"javaName"},
        [ROLE_OS_NAME] = {"osName"},
        [ROLE_OS_ID] = {"osThreadId"},
        [ROLE_TRUNCATED] = {"truncated"},
        [ROLE_FRAMES] = {"frames"},
        [ROLE_METHOD] = {"method"},
        [ROLE_LINE] = {"lineNumber"},
        [ROLE_TYPE] = {"type"},
        [ROLE_DESCRIPTOR] = {"descriptor"},
    };
    for (enum jfr_role role = 0; role < ROLES; role++)
        for (size_t i = 0; i < COUNT_OF(*names) && names[role][i]; i++)
            if (same_text(name, names[role][i]))
                return role;
    return ROLE_NONE;
}

static enum jfr_encoding encoding_of(const char *name)
{
    static const struct {
        const char *name;
        enum jfr_encoding encoding;
    } primitives[] = {
        {"long", ENCODED_NUMBER}, {"int", ENCODED_NUMBER},    {"short", ENCODED_NUMBER},
        {"char", ENCODED_NUMBER}, {"byte", ENCODED_BYTE},     {"boolean", ENCODED_BYTE},
        {"float", ENCODED_FLOAT}, {"double", ENCODED_DOUBLE}, {"java.lang.String", ENCODED_STRING}};
    for (size_t i = 0; i < COUNT_OF(primitives); i++)
        if (same_text(name, primitives[i].name))
            return primitives[i].encoding;
    return ENCODED_FIELDS;
}

static void note_unit(struct jfr_field *field, const char *annotation)
{
    static const char *const units[] = {"NANOSECONDS", "MICROSECONDS", "MILLISECONDS", "SECONDS"};
    for (uint32_t i = 0, nanoseconds = 1; i < COUNT_OF(units); i++, nanoseconds *= 1000)
        if (same_text(annotation, units[i]))
            field->nanoseconds = nanoseconds;
}

static const char *take_string(struct parsing *parsing)
{
    uint64_t index = jfr_number(parsing->body);
    if (index < parsing->strings.count)
        return parsing->strings.items[index];
    cursor_fail(parsing->body);
    return "";
}

static struct element take_element(struct parsing *parsing)
{
    struct element element = {take_string(parsing), "", "", "", ""};
    for (uint64_t left = jfr_number(parsing->body); left && !parsing->body->overrun; left--) {
        const char *key = take_string(parsing), *value = take_string(parsing);
        element.name = same_text(key, "name") ? value : element.name;
        element.id = same_text(key, "id") ? value : element.id;
        element.type = same_text(key, "class") ? value : element.type;
        element.value = same_text(key, "value") ? value : element.value;
        element.is_constant |= same_text(key, "constantPool") && same_text(value, "true");
        element.is_array |= same_text(key, "dimension") && !same_text(value, "0");
    }
    return element;
}

static pconv_error *add_element(struct jfr_types *types, const struct element *element,
                                const char *parent, struct cursor *body)
{
    if (same_text(element->tag, "class")) {
        struct jfr_type type = {strtoull(element->id, NULL, 10), element->name,
                                encoding_of(element->name), types->fields.count};
        size_t known = types->list.count;
        uint32_t at;
        TRY(table_intern(&types->list, &type, &at));
        if (at != known)
            cursor_fail(body);
    } else if (same_text(element->tag, "field") && same_text(parent, "class")) {
        struct jfr_field field = {strtoull(element->type, NULL, 10), NULL, role_of(element->name),
                                  element->is_constant, element->is_array};
        TRY(vec_push(&types->fields, field));
        vec_last(&types->list)->field_count++;
        vec_last(&types->list)->roles |= 1U << field.role;
    } else if (same_text(element->tag, "annotation") && same_text(parent, "field") &&
               types->fields.count) {
        note_unit(vec_last(&types->fields), element->value);
    }
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_ELEMENT bounds it */
static pconv_error *read_element(struct parsing *parsing, const char *parent, unsigned depth)
{
    struct element element = take_element(parsing);
    if (depth > DEEPEST_ELEMENT)
        cursor_fail(parsing->body);
    TRY(add_element(parsing->types, &element, parent, parsing->body));
    for (uint64_t left = jfr_number(parsing->body); left && !parsing->body->overrun; left--)
        TRY(read_element(parsing, element.tag, depth + 1));
    return NULL;
}

pconv_error *jfr_types_read(struct jfr_types *types, struct cursor *body)
{
    SCOPED(parsing_deinit) struct parsing parsing = {types, body};
    AUTO_FREE struct text text = {0};
    for (int unused = 0; unused < 3; unused++) /* its time, duration and serial number */
        jfr_number(body);
    for (uint64_t left = jfr_number(body); left && !body->overrun; left--) {
        uint32_t id;
        text.size = 0;
        TRY(jfr_take_string(body, &text));
        TRY(pool_intern(&types->strings, text_string(&text), &id));
        TRY(vec_push(&parsing.strings, pool_text(&types->strings, id)));
    }
    TRY(read_element(&parsing, "", 0));
    VEC_EACH (field, &types->fields)
        field->type = jfr_type_of(types, field->type_id);
    return NULL;
}
