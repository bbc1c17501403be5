/* OpenTelemetry's profiles. Samples refer by index into one dictionary, which follows them. */
#pragma once

#include "formats/format.h"

/* The fields of the messages that only nest others. */
enum {
    DATA_RESOURCES = 1,
    DATA_DICTIONARY = 2,
    RESOURCE_ATTRIBUTES = 1,
    RESOURCE_SCOPES = 2,
    SCOPE_NAME = 1,
    SCOPE_PROFILES = 2,
    PROFILE_SAMPLES = 2,
};

pconv_error *otlp_write(const pconv_profile *view, pconv_sink *sink);

struct json_stream;

/* json.c. Appends the wire format of the ProfilesData message that comes next. */
MUST_CHECK pconv_error *otlp_pack_json(struct json_stream *json, struct text *packed);
