/*
 * Small JSON documents, through jansson. Its constructors return NULL when memory runs out, and
 * fail in turn when they are given NULL, so one check at the end is enough.
 */
#pragma once

#include "base/text.h"

#include <jansson.h>

/* A string of any bytes; those that are not UTF-8 become U+FFFD. */
json_t *json_text(const char *string);

/* The same, but null for a string that is empty or NULL. */
json_t *json_text_or_null(const char *string);

/* Leaves *document NULL, and says why in *fault, for text that is not JSON. */
MUST_CHECK pconv_error *json_parse(const char *text, size_t length, size_t flags, json_t **document,
                                   json_error_t *fault);

/* Appends the document and a line end. A NULL document counts as memory having run out. */
MUST_CHECK pconv_error *text_add_document(struct text *text, const json_t *document, size_t flags);
