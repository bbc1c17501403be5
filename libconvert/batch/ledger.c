#include "batch/ledger.h"

#include "base/hash_index.h"
#include "io/file.h"
#include "io/json.h"
#include "io/output.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define LEDGER_FOLDER ".pconv"
#define LEDGER_VERSION 1

static void add_status(struct text *stamp, int folder, const char *path)
{
    struct stat status;
    if (fstatat(folder, path, &status, 0) == 0 && S_ISREG(status.st_mode))
        text_format(stamp, "%jd:%" PRId64 ";", (intmax_t)status.st_size,
                    nanoseconds_of(status.st_mtim));
}

void stamp_add_file(struct text *stamp, const char *path)
{
    add_status(stamp, AT_FDCWD, path);
    AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_FREE struct dirent **entries = NULL;
    int count = folder < 0 ? 0 : scandirat(folder, ".", &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        add_status(stamp, folder, entries[i]->d_name);
        free(entries[i]);
    }
}

static json_t *json_hash(uint64_t hash)
{
    return json_sprintf("%016" PRIx64, hash);
}

/* JSON cannot hold a path that is not UTF-8, so paths are compared by their hashes. */
static json_t *json_hash_of(const char *text)
{
    return json_hash(XXH3_64bits(text, strlen(text)));
}

static pconv_error *name_record(const char *folder, const char *output, struct text *path)
{
    path->size = 0;
    text_format(path, "%s/" LEDGER_FOLDER "/%016" PRIx64, folder,
                (uint64_t)XXH3_64bits(output, strlen(output)));
    return text_error(path);
}

static json_t *load(const struct ledger_entry *entry)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(entry->path.data, &status);
    return fd < 0 ? NULL : json_loadfd(fd, 0, NULL);
}

/* Takes over the reference to `made`. */
static pconv_error *store(const struct ledger_entry *entry, json_t *made)
{
    json_auto_t *document = json_pack("{s:i, s:o, s:o, s:o}", "version", LEDGER_VERSION, "input",
                                      json_text(entry->input->identity), "owner",
                                      json_hash_of(entry->input->identity), "made", made);
    AUTO_FREE struct text text = {0};
    TRY(text_add_document(&text, document, JSON_COMPACT));
    SCOPED(output_close) struct output output = {0};
    TRY(output_open(&output, entry->path.data));
    TRY(output_write(&output, text.data, text.size));
    return output_publish(&output);
}

enum owner {
    OWNED_BY_NOBODY,
    OWNED_BY_INPUT,
    OWNED_BY_OTHER,
};

static pconv_error *consider(struct ledger_entry *entry, const char *name, const char *ending,
                             enum owner *owner)
{
    entry->output.size = entry->path.size = 0;
    text_format(&entry->output, "%s/%s%s", entry->folder, name, ending);
    TRY(text_error(&entry->output));
    const char *relative = entry->output.data + strlen(entry->folder) + 1;
    TRY(name_record(entry->folder, relative, &entry->path));
    errno = 0;
    json_auto_t *document = load(entry), *own = json_hash_of(entry->input->identity);
    TRY_ALLOC(own && errno != ENOMEM); /* a record that failed to parse would look absent */
    if (json_integer_value(json_object_get(document, "version")) > LEDGER_VERSION)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: a later pconv wrote this; use that one, or another --out-dir",
                         entry->path.data);
    json_t *found = json_object_get(document, "owner");
    *owner = !found ? OWNED_BY_NOBODY : json_equal(found, own) ? OWNED_BY_INPUT : OWNED_BY_OTHER;
    return NULL;
}

static pconv_error *claim(struct ledger_entry *entry, const char *ending,
                          const struct string_pool *met)
{
    AUTO_FREE struct text path = {0};
    text_format(&path, "%s/" LEDGER_FOLDER "/", entry->folder);
    TRY(text_error(&path));
    TRY(file_create_folders(path.data, 0777));
    /* Where the file system has no locks, a batch at a time still works. */
    AUTO_CLOSE int lock = open(path.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
    const char *name;
    for (unsigned depth = entry->input->depth; (name = found_name(entry->input, depth)); depth++) {
        enum owner owner;
        TRY(consider(entry, name, ending, &owner));
        if (owner == OWNED_BY_NOBODY && search_has_met(met, entry->output.data))
            return error_new(PCONV_ERROR_INPUT,
                             "%s: its output would replace %s, which is among the inputs; "
                             "move that, or use another --out-dir",
                             entry->input->path, entry->output.data);
        if (owner != OWNED_BY_OTHER)
            return owner == OWNED_BY_INPUT ? NULL : store(entry, json_null());
    }
    return error_new(PCONV_ERROR_INPUT,
                     "%s: %s is the output of another input; use another --out-dir",
                     entry->input->path, text_string(&entry->output));
}

pconv_error *ledger_find(struct ledger_entry *entry, const char *folder, const struct found *input,
                         const char *ending, const struct string_pool *met)
{
    *entry = (struct ledger_entry){folder, input};
    enum owner owner = OWNED_BY_NOBODY;
    const char *name;
    for (unsigned depth = input->shallowest;
         owner != OWNED_BY_INPUT && (name = found_name(input, depth)); depth++)
        TRY(consider(entry, name, ending, &owner));
    return owner == OWNED_BY_INPUT ? NULL : claim(entry, ending, met);
}

void ledger_entry_deinit(struct ledger_entry *entry)
{
    free(entry->output.data);
    free(entry->path.data);
}

static json_t *describe_output(const struct ledger_entry *entry, const char *name)
{
    AUTO_FREE struct text path = {0}, status = {0};
    text_format(&path, "%.*s%s", folder_length(entry->output.data), entry->output.data, name);
    add_status(&status, AT_FDCWD, text_string(&path));
    return status.size ? json_pack("{s:o, s:s}", "name", json_text(name), "status", status.data)
                       : NULL;
}

bool ledger_is_current(const struct ledger_entry *entry, uint64_t stamp)
{
    json_auto_t *document = load(entry), *wanted = json_hash(stamp);
    json_t *made = json_object_get(document, "made"), *output;
    bool is_current = json_equal(json_object_get(made, "stamp"), wanted);
    size_t index;
    json_array_foreach(json_object_get(made, "outputs"), index, output)
    {
        const char *name = json_string_value(json_object_get(output, "name"));
        json_auto_t *now =
            name ? describe_output(entry, *name ? name : file_name_of(entry->output.data)) : NULL;
        is_current &= json_equal(json_object_get(output, "status"), json_object_get(now, "status"));
    }
    return is_current;
}

/* Removes earlier parts of --split-by that this run did not make. They would look current. */
static pconv_error *remove_stale_parts(const struct ledger_entry *entry, const string_list *outputs)
{
    SCOPED(pool_deinit) struct string_pool current = {0};
    uint32_t id;
    VEC_EACH (path, outputs)
        TRY(pool_intern(&current, file_name_of(*path), &id));
    json_auto_t *document = load(entry);
    json_t *output;
    size_t index;
    json_array_foreach(json_object_get(json_object_get(document, "made"), "outputs"), index, output)
    {
        const char *name = json_string_value(json_object_get(output, "name"));
        if (!name || !*name || strchr(name, '/') || pool_find(&current, name) != NO_ID)
            continue;
        json_auto_t *now = describe_output(entry, name);
        if (!json_equal(json_object_get(output, "status"), json_object_get(now, "status")))
            continue;
        AUTO_FREE struct text path = {0};
        text_format(&path, "%.*s%s", folder_length(entry->output.data), entry->output.data, name);
        TRY(text_error(&path));
        if (unlink(path.data) != 0 && errno != ENOENT)
            return error_from_errno("%s: cannot remove this part of an earlier run", path.data);
    }
    return NULL;
}

pconv_error *ledger_record(const struct ledger_entry *entry, uint64_t stamp,
                           const string_list *outputs)
{
    json_auto_t *list = json_array();
    VEC_EACH (path, outputs) {
        json_t *output = describe_output(entry, file_name_of(*path));
        if (json_array_append_new(list, output) != 0)
            return error_new(PCONV_ERROR_SYSTEM, "%s: it is gone, or is no regular file", *path);
        if (same_text(*path, entry->output.data))
            TRY_ALLOC(json_object_set_new(output, "name", json_string("")) == 0);
    }
    TRY(remove_stale_parts(entry, outputs));
    return store(entry, json_pack("{s:o, s:O}", "stamp", json_hash(stamp), "outputs", list));
}

void ledger_abandon(const struct ledger_entry *entry)
{
    json_auto_t *document = load(entry);
    if (json_is_null(json_object_get(document, "made")) && access(entry->output.data, F_OK) != 0)
        unlink(entry->path.data);
}

bool ledger_is_in(const char *folder)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" LEDGER_FOLDER, folder);
    return access(path, F_OK) == 0;
}

void ledger_reader_deinit(struct ledger_reader *reader)
{
    free(reader->path.data);
    json_decref(reader->record);
    json_decref(reader->parts);
    *reader = (struct ledger_reader){0};
}

static pconv_error *read_record(struct ledger_reader *reader, const char *folder,
                                const char *output, bool *exists)
{
    SCOPED(ledger_entry_deinit) struct ledger_entry entry = {0};
    TRY(name_record(folder, output, &entry.path));
    *exists = access(entry.path.data, F_OK) == 0;
    if (!*exists || same_text(entry.path.data, text_string(&reader->path)))
        return NULL;
    ledger_reader_deinit(reader);
    text_add(&reader->path, entry.path.data);
    reader->record = load(&entry);
    TRY_ALLOC(reader->parts = json_object());
    json_t *part;
    size_t index;
    json_array_foreach(json_object_get(json_object_get(reader->record, "made"), "outputs"), index,
                       part)
    {
        const char *name = json_string_value(json_object_get(part, "name"));
        TRY_ALLOC(!name || json_object_set_new(reader->parts, name, json_null()) == 0);
    }
    return text_error(&reader->path);
}

pconv_error *ledger_find_source(struct ledger_reader *reader, const char *folder, const char *name,
                                const char **input)
{
    bool is_output;
    TRY(read_record(reader, folder, name, &is_output));
    /* A part of --split-by has its output's name with ".VALUE" put in. */
    for (const char *dot = strchr(file_name_of(name), '.'), *next;
         !is_output && dot && (next = strchr(dot + 1, '.')); dot = next) {
        AUTO_FREE struct text whole = {0};
        text_format(&whole, "%.*s%s", (int)(dot - name), name, next);
        TRY(text_error(&whole));
        TRY(read_record(reader, folder, whole.data, &is_output));
        if (!is_output || json_is_null(json_object_get(reader->record, "made")))
            continue;
        json_auto_t *part = json_text(file_name_of(name));
        TRY_ALLOC(part);
        is_output = json_object_get(reader->parts, json_string_value(part));
    }
    const char *source = json_string_value(json_object_get(reader->record, "input"));
    *input = !is_output ? NULL : source ? source : "";
    return NULL;
}
