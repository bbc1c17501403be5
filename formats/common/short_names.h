/* Names that are cut down to fit a frame of a flame graph, or a line of a terminal. */
#pragma once

#include "base/text.h"

/*
 * Appends the name without its result type, template arguments and parameters. Returns how many of
 * the name's own first bytes are its result type.
 */
size_t name_add_short(struct text *text, const char *name);

/*
 * Appends as much as fits: all, the short name, its last parts, or the start of the last.
 * The flame graph's script/labels.js does the same.
 */
void name_add_fitted(struct text *text, const char *name, const char *short_name, size_t columns);

/* How wide the text is. It must be UTF-8. */
size_t columns_of(const char *string);
