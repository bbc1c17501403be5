#include "io/json.h"

#include <errno.h>

json_t *json_text(const char *string)
{
    AUTO_FREE struct text valid = {0};
    text_add_utf8(&valid, string);
    const char *terminated = text_string(&valid);
    return valid.failed ? NULL : json_string(terminated);
}

json_t *json_text_or_null(const char *string)
{
    return string && *string ? json_text(string) : json_null();
}

/* When memory runs out, jansson reports a syntax error or drops characters, so check errno. */
pconv_error *json_parse(const char *text, size_t length, size_t flags, json_t **document,
                        json_error_t *fault)
{
    errno = 0;
    *document = json_loadb(text, length, flags, fault);
    TRY_ALLOC(errno != ENOMEM);
    return NULL;
}

static int append(const char *bytes, size_t size, void *text)
{
    text_add_bytes(text, bytes, size);
    return 0;
}

pconv_error *text_add_document(struct text *text, const json_t *document, size_t flags)
{
    TRY_ALLOC(document && json_dump_callback(document, append, text, flags) == 0);
    text_add_char(text, '\n');
    return text_error(text);
}
