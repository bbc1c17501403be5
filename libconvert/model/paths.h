/* Operations on the text of source paths. Nothing here looks at the file system. */
#pragma once

#include "base/text.h"

/* Appends the path without "." and "..", so that two spellings of one file become equal. */
void path_add_plain(struct text *text, const char *path);

/* The last `parts` parts of the path, or all of it if it has no more. */
const char *path_ending(const char *path, unsigned parts);
/* Whether `ending` is the path, or some of its last parts. */
bool path_has_ending(const char *path, const char *ending);

/* Whether it is a C or C++ source file that is compiled by itself, as opposed to a header. */
bool path_is_c_unit(const char *path);
bool path_is_c_header(const char *path);

/* Whether it is a Python file, or stands for one as "<frozen os>" does. */
bool path_is_python(const char *path);
/* Whether the file is known by its folder, as a package's __init__.py is. */
bool path_is_named_by_folder(const char *path);
/* How many of a Python file's last parts lie below sys.path. py-spy shows the same parts. */
unsigned path_count_python_parts(const char *path);

/* The opening bracket of a name such as "parse (util.c)", or NULL if it has no such ending. */
const char *name_find_place(const char *name);

/* Appends "[libz.so.1+0x3a40]" for the function without a name that starts at this offset. */
void name_add_unnamed(struct text *text, const char *module, uint64_t offset);
