/* Telling JSON, and which format it is, without parsing it. */
#pragma once

#include "base/common.h"

/* Steps over white space and byte order marks. */
const char *json_after_space(const char *at, const char *end);

/* Every format is an object or an array of them. A title such as "[draft] run" is neither. */
bool json_opens_document(const char *at, const char *end);

/* Whether the start of an input has this word as a key. */
bool json_head_has_key(const uint8_t *head, size_t size, const char *key);
/* The same, but only in objects that lie in no other, where a user's labels cannot be. */
bool json_head_has_outer_key(const uint8_t *head, size_t size, const char *key);
/* Whether some value of the key starts so, white space aside. # stands for a digit, and ? for any
 * character. */
bool json_head_has_pair(const uint8_t *head, size_t size, const char *key, const char *value);
