/* OTLP's JSON has the same messages as its wire format, so it is turned into that and read once. */
#include "base/build_id.h"
#include "formats/otlp/otlp.h"
#include "io/json_stream.h"
#include "io/protobuf.h"

#define DEEPEST_MESSAGE 16

/* A value that is no message, or else the message that it is. */
enum kind {
    NUMBER,
    FIXED,
    TEXT,
    HEX,
    DATA,
    RESOURCE_PROFILES,
    RESOURCE,
    SCOPE,
    PROFILE,
    VALUE_TYPE,
    SAMPLE,
    DICTIONARY,
    MAPPING,
    LOCATION,
    LINE,
    FUNCTION,
    LINK,
    ATTRIBUTE,
    STACK,
    KEY_VALUE,
    VALUE,
    VALUES,
};

static const struct member {
    enum kind owner;
    const char *key;
    unsigned field;
    enum kind kind;
} members[] = {
    {SAMPLE, "stackIndex", 1},
    {SAMPLE, "attributeIndices", 2},
    {SAMPLE, "linkIndex", 3},
    {SAMPLE, "values", 4},
    {SAMPLE, "timestampsUnixNano", 5, FIXED},
    {STACK, "locationIndices", 1},
    {LOCATION, "mappingIndex", 1},
    {LOCATION, "address", 2},
    {LOCATION, "lines", 3, LINE},
    {LOCATION, "line", 3, LINE},
    {LOCATION, "attributeIndices", 4},
    {LINE, "functionIndex", 1},
    {LINE, "line", 2},
    {LINE, "column", 3},
    {FUNCTION, "nameStrindex", 1},
    {FUNCTION, "systemNameStrindex", 2},
    {FUNCTION, "filenameStrindex", 3},
    {FUNCTION, "startLine", 4},
    {DATA, "resourceProfiles", 1, RESOURCE_PROFILES},
    {DATA, "dictionary", 2, DICTIONARY},
    {RESOURCE_PROFILES, "resource", 1, RESOURCE},
    {RESOURCE_PROFILES, "scopeProfiles", 2, SCOPE},
    {RESOURCE, "attributes", 1, KEY_VALUE},
    {SCOPE, "profiles", 2, PROFILE},
    {PROFILE, "sampleType", 1, VALUE_TYPE},
    {PROFILE, "samples", 2, SAMPLE},
    {PROFILE, "sample", 2, SAMPLE},
    {PROFILE, "timeUnixNano", 3, FIXED},
    {PROFILE, "durationNano", 4},
    {PROFILE, "periodType", 5, VALUE_TYPE},
    {PROFILE, "period", 6},
    {PROFILE, "attributeIndices", 11},
    {VALUE_TYPE, "typeStrindex", 1},
    {VALUE_TYPE, "unitStrindex", 2},
    {DICTIONARY, "mappingTable", 1, MAPPING},
    {DICTIONARY, "locationTable", 2, LOCATION},
    {DICTIONARY, "functionTable", 3, FUNCTION},
    {DICTIONARY, "linkTable", 4, LINK},
    {DICTIONARY, "stringTable", 5, TEXT},
    {DICTIONARY, "attributeTable", 6, ATTRIBUTE},
    {DICTIONARY, "stackTable", 7, STACK},
    {MAPPING, "memoryStart", 1},
    {MAPPING, "memoryLimit", 2},
    {MAPPING, "fileOffset", 3},
    {MAPPING, "filenameStrindex", 4},
    {MAPPING, "attributeIndices", 5},
    {LINK, "traceId", 1, HEX},
    {LINK, "spanId", 2, HEX},
    {ATTRIBUTE, "keyStrindex", 1},
    {ATTRIBUTE, "value", 2, VALUE},
    {ATTRIBUTE, "unitStrindex", 3},
    {KEY_VALUE, "key", 1, TEXT},
    {KEY_VALUE, "value", 2, VALUE},
    {KEY_VALUE, "keyStrindex", 3},
    {VALUE, "stringValue", 1, TEXT},
    {VALUE, "boolValue", 2},
    {VALUE, "intValue", 3},
    {VALUE, "doubleValue", 1, TEXT},
    {VALUE, "arrayValue", 5, VALUES},
    {VALUE, "stringValueStrindex", 8},
    {VALUES, "values", 1, VALUE},
};

static void add_number(struct text *packed, const struct member *member, uint64_t number)
{
    uint8_t bytes[2 * MAX_VARINT],
        *at = put_varint(bytes, member->field << 3 |
                                    (member->kind == FIXED ? PROTOBUF_C_WIRE_TYPE_64BIT : 0));
    for (unsigned shift = 0; member->kind == FIXED && shift < 64; shift += 8)
        *at++ = (uint8_t)(number >> shift);
    at = member->kind == FIXED ? at : put_varint(at, number);
    text_add_bytes(packed, bytes, (size_t)(at - bytes));
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST_MESSAGE bounds it */
static pconv_error *pack_message(struct json_stream *json, enum kind kind, unsigned depth,
                                 struct text *packed);

static pconv_error *pack_value(struct json_stream *json, const struct member *member,
                               unsigned depth, struct text *packed)
{
    AUTO_FREE struct text content = {0};
    bool is_true = json_peek(json) == KIND_TRUE;
    const char *text = member->kind < DATA ? json_take_text(json) : "";
    if (member->kind == NUMBER || member->kind == FIXED) {
        add_number(packed, member, is_true ? 1 : strtoull(text, NULL, 10));
        return NULL;
    }
    struct build_id id = build_id_parse(text, member->kind == HEX ? strlen(text) : 0);
    text_add_bytes(&content, member->kind == HEX ? (const char *)id.bytes : text,
                   member->kind == HEX ? id.size : strlen(text));
    if (member->kind >= DATA)
        TRY(pack_message(json, member->kind, depth + 1, &content));
    text_add_nested(packed, member->field, &content);
    return text_error(packed);
}

static pconv_error *pack_message(struct json_stream *json, enum kind kind, unsigned depth,
                                 struct text *packed)
{
    JSON_EACH_KEY (key, json) {
        const struct member *member = members, *end = members + COUNT_OF(members);
        while (member < end && (member->owner != kind || !same_text(member->key, key)))
            member++;
        if (member == end || depth > DEEPEST_MESSAGE || json_peek(json) == KIND_OTHER) {
            json_skip(json);
        } else if (json_peek(json) == KIND_ARRAY) {
            JSON_EACH_ITEM (json)
                TRY(pack_value(json, member, depth, packed));
        } else {
            TRY(pack_value(json, member, depth, packed));
        }
    }
    return text_error(packed);
}
/* NOLINTEND(misc-no-recursion) */

pconv_error *otlp_pack_json(struct json_stream *json, struct text *packed)
{
    return pack_message(json, DATA, 0, packed);
}
