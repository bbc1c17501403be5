/* The source files that a profile names, found with the help of --source-path. */
#pragma once

#include "base/text.h"
#include "views/options.h"

/* Fills an empty text with the file as UTF-8. It stays empty if the file is not found. */
MUST_CHECK pconv_error *source_file_load(const struct render_options *options, const char *file,
                                         struct text *content);

/* Appends a line of source as printable text, with spaces for its tabs. It changes the line. */
void text_add_source_line(struct text *text, char *line);
