/* Recognizes JSON, and which format it holds, from the head of an input without parsing it. */
#pragma once

#include "base/common.h"

/* Steps over white space and byte order marks. */
const char *json_after_space(const char *at, const char *end);

/* Whether an object or an array of objects starts here. A title such as "[draft] run" does not. */
bool json_opens_document(const char *at, const char *end);

/* Whether the start of an input has this word as a key. */
bool json_head_has_key(const uint8_t *head, size_t size, const char *key);
/* The same, but only in top-level objects. A user's labels cannot be mistaken for keys there. */
bool json_head_has_outer_key(const uint8_t *head, size_t size, const char *key);
/*
 * Whether some value of the key starts with `value`, ignoring white space. In `value`, # stands for
 * a digit and ? for any character.
 */
bool json_head_has_pair(const uint8_t *head, size_t size, const char *key, const char *value);
