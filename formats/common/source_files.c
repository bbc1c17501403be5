#include "formats/common/source_files.h"

#include "io/file.h"
#include "io/recode.h"

#include <limits.h>

#define LARGEST_SOURCE ((off_t)64 << 20)

static pconv_error *try_source(const char *folder, const char *rest, struct text *content)
{
    AUTO_FREE struct text path = {0};
    text_format(&path, "%s%s%s", folder, *folder && *rest != '/' ? "/" : "", rest);
    TRY(text_error(&path));
    struct stat status;
    AUTO_CLOSE int fd = content->size ? -1 : file_open_regular(path.data, &status);
    if (fd < 0 || !status.st_size || status.st_size > LARGEST_SOURCE)
        return NULL;
    /* A profile can name any file, and one that cannot be read is as good as missing. */
    TRY_ALLOC(text_room(content, (size_t)status.st_size));
    pconv_error_free(
        file_read_some(fd, path.data, 0, content->data, (size_t)status.st_size, &content->size));
    return NULL;
}

/* FROM=DIR replaces the start of the path. Under a plain DIR, ever shorter ends of the path are
 * tried. */
pconv_error *source_file_load(const struct render_options *options, const char *file,
                              struct text *content)
{
    if (strlen(file) >= PATH_MAX)
        return NULL;
    VEC_EACH (place, &options->source_paths) {
        const char *equals = strchr(*place, '=');
        if (equals && !strncmp(file, *place, (size_t)(equals - *place)))
            TRY(try_source(equals + 1, file + (equals - *place), content));
        for (const char *rest = equals ? NULL : file; rest && *rest; rest = strchr(rest + 1, '/'))
            TRY(try_source(*place, rest, content));
    }
    TRY(try_source("", file, content));
    return text_recode(content, NULL);
}

void text_add_source_line(struct text *text, char *line)
{
    for (char *piece; (piece = strsep(&line, "\t"));) {
        text_add_printable(text, piece);
        text_add(text, line ? "    " : "");
    }
}
