/* Names as they fit into a frame, and as XML holds them. */
#pragma once

#include "base/text.h"

/* Appends the name without its result type, template arguments and parameters. */
void label_add_short(struct text *text, const char *name);

/* Appends as much as fits: all, the short name, its last parts, or the start of the last.
 * flamegraph.js does the same. */
void label_add_fitted(struct text *text, const char *name, const char *short_name, size_t columns);

/* The string must be printable UTF-8. */
void text_add_xml(struct text *text, const char *string);
