#include "record/python/scopes.h"

#include "events/system.h"

struct open_scope {
    size_t indentation;
    size_t outer_size; /* of the prefix outside it */
};

struct reading {
    struct python_scopes *scopes;
    uint32_t file, line;
    uint32_t decorated_at; /* the line of the first decorator that waits for its definition, or 0 */
    struct text prefix;
    VEC(struct open_scope) open;
};

static void reading_deinit(struct reading *reading)
{
    free(reading->prefix.data);
    free(reading->open.items);
}

static const char *skip_string(const char *at, uint32_t *line)
{
    size_t quotes = at[1] == *at && at[2] == *at ? 3 : 1;
    const char *opening = at;
    for (at += quotes; *at && strncmp(at, opening, quotes) != 0; at++) {
        at += *at == '\\' && at[1];
        at += *at == '\r' && at[1] == '\n';
        *line += *at == '\n';
    }
    return *at ? at + quotes : at;
}

/* A statement's line goes on through brackets, strings and backslashes. */
static const char *skip_logical_line(const char *at, uint32_t *line)
{
    for (int depth = 0; *at;) {
        if (*at == '"' || *at == '\'') {
            at = skip_string(at, line);
            continue;
        }
        if (*at == '#') {
            at += strcspn(at, "\n");
            continue;
        }
        bool is_continued = *at == '\\';
        at += is_continued ? strspn(at + 1, "\r") + (at[1] != '\0') : 0;
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        *line += *at == '\n';
        if (!*at || (*at++ == '\n' && depth <= 0 && !is_continued))
            break;
    }
    return at;
}

static bool take_keyword(const char **at, const char *keyword)
{
    size_t length = strlen(keyword),
           blanks = starts_with(*at, keyword) ? strspn(*at + length, " \t") : 0;
    *at += blanks ? length + blanks : 0;
    return blanks;
}

static pconv_error *note_statement(struct reading *reading, const char *at, size_t indentation)
{
    while (reading->open.count && vec_last(&reading->open)->indentation >= indentation)
        reading->prefix.size = reading->open.items[--reading->open.count].outer_size;
    uint32_t first_line = reading->decorated_at ? reading->decorated_at : reading->line, id;
    reading->decorated_at = *at == '@' ? first_line : 0;
    take_keyword(&at, "async");
    bool is_function = take_keyword(&at, "def");
    if (!is_function && !take_keyword(&at, "class"))
        return NULL;
    TRY(vec_push(&reading->open, (struct open_scope){indentation, reading->prefix.size}));
    text_add_bytes(&reading->prefix, at, strcspn(at, " \t(:\\\n"));
    struct definition definition = {reading->file, first_line};
    TRY(pool_intern(&reading->scopes->names, text_string(&reading->prefix),
                    &definition.qualified_name));
    text_add(&reading->prefix, is_function ? ".<locals>." : ".");
    return table_intern(&reading->scopes->definitions, &definition, &id);
}

static pconv_error *read_file(struct python_scopes *scopes, int pid, const char *path,
                              uint32_t file)
{
    AUTO_FREE struct text source = {0};
    SCOPED(reading_deinit) struct reading reading = {scopes, file, 1};
    if (!system_read(&source, "/proc/%d/root%s", pid, path) && !system_read(&source, "%s", path))
        return NULL;
    const char *at = text_string(&source), *mark = "\xef\xbb\xbf";
    for (at += starts_with(at, mark) ? strlen(mark) : 0; *at;
         at = skip_logical_line(at, &reading.line)) {
        size_t indentation = strspn(at, " \t\f");
        if (!strchr("#\r\n", at[indentation]))
            TRY(note_statement(&reading, at + indentation, indentation));
    }
    return text_error(&reading.prefix);
}

pconv_error *python_qualify(struct python_scopes *scopes, int pid, const char *file, uint32_t line,
                            const char **name)
{
    if (*file != '/' || **name == '<')
        return NULL;
    struct definition wanted = {pool_find(&scopes->files, file), line};
    if (wanted.file == NO_ID) {
        TRY(pool_intern(&scopes->files, file, &wanted.file));
        TRY(read_file(scopes, pid, file, wanted.file));
    }
    uint32_t at = table_find(&scopes->definitions, &wanted);
    const char *qualified =
        at == NO_ID ? "" : pool_text(&scopes->names, scopes->definitions.items[at].qualified_name);
    const char *dot = strrchr(qualified, '.');
    if (dot && same_text(dot + 1, *name))
        *name = qualified;
    return NULL;
}
