#include "base/dynamic_library.h"
#include "io/file.h"
#include "io/json.h"
#include "io/size_limits.h"
#include "symbols/bundle/bundle.h"

#include <archive.h>
#include <archive_entry.h>
#include <ctype.h>
#include <errno.h>

#define FORMAT "pconv-symbols"
#define FORMAT_VERSION 1
#define MANIFEST "manifest.json"
#define STEP ((size_t)256 << 10)
#define LARGEST_MANIFEST ((uint64_t)64 << 20)
#define MOST_MEMBERS 1000000
/* Debug information shrinks about five times, and a jitdump some twenty times. */
#define MOST_EXPANSION 1000

/* clang-format off */
#define FUNCTIONS(X) \
    X(archive_error_string) X(archive_free) \
    X(archive_entry_new) X(archive_entry_free) \
    X(archive_entry_pathname) X(archive_entry_filetype) \
    X(archive_entry_set_pathname) X(archive_entry_set_size) \
    X(archive_entry_set_mode) X(archive_write_new) \
    X(archive_write_set_format_pax_restricted) X(archive_write_add_filter_zstd) \
    X(archive_write_set_bytes_in_last_block) X(archive_write_open_fd) \
    X(archive_write_header) X(archive_write_data) \
    X(archive_write_close) X(archive_read_new) \
    X(archive_read_support_format_tar) X(archive_read_support_filter_zstd) \
    X(archive_read_support_filter_gzip) X(archive_read_open_fd) \
    X(archive_read_next_header) X(archive_read_data)
/* clang-format on */

struct library {
    FUNCTIONS(DYNAMIC_MEMBER)
};

/* A member of the archive, as it lies in the spool. */
struct stored {
    uint32_t name;
    uint64_t offset, size;
};

struct tar {
    struct library call;
    const char *path;
    struct archive *archive;
    struct archive_entry *entry; /* for writing */
    char *buffer;
    struct string_pool names;
    TABLE(struct stored, name) stored;
};

static pconv_error *tar_init(struct tar *tar, const char *path, bool writes)
{
    static const char *const names[] = {FUNCTIONS(DYNAMIC_NAME)};
    tar->path = path;
    TRY(dynamic_load("libarchive.so.13", names, COUNT_OF(names), &tar->call));
    TRY_ALLOC(tar->buffer = malloc(STEP));
    errno = 0; /* libarchive and jansson tell of a lack of memory in no other steady way */
    TRY_ALLOC(tar->archive = writes ? tar->call.archive_write_new() : tar->call.archive_read_new());
    TRY_ALLOC(tar->entry = tar->call.archive_entry_new());
    TRY_ALLOC(errno != ENOMEM);
    return NULL;
}

static void tar_deinit(struct tar *tar)
{
    if (tar->archive)
        tar->call.archive_free(tar->archive);
    if (tar->entry)
        tar->call.archive_entry_free(tar->entry);
    free(tar->buffer);
    pool_deinit(&tar->names);
    table_deinit(&tar->stored);
}

static pconv_error *check(const struct tar *tar, bool succeeded, const char *what)
{
    if (succeeded)
        return NULL;
    TRY_ALLOC(errno != ENOMEM);
    const char *cause = tar->call.archive_error_string(tar->archive);
    return error_new(PCONV_ERROR_INPUT, "%s: cannot %s the symbol bundle: %s", tar->path, what,
                     cause ? cause : "it is damaged");
}

static pconv_error *write_head(struct tar *tar, const char *name, uint64_t size)
{
    tar->call.archive_entry_set_pathname(tar->entry, name);
    tar->call.archive_entry_set_size(tar->entry, (la_int64_t)size);
    tar->call.archive_entry_set_mode(tar->entry, AE_IFREG | 0600);
    return check(tar,
                 tar->call.archive_write_header(tar->archive, tar->entry) == ARCHIVE_OK &&
                     errno != ENOMEM,
                 "write");
}

static pconv_error *write_bytes(struct tar *tar, const void *bytes, size_t size)
{
    return check(tar, tar->call.archive_write_data(tar->archive, bytes, size) == (la_ssize_t)size,
                 "write");
}

static int compare_members(const void *a, const void *b, void *strings)
{
    const struct bundle_member *left = a, *right = b;
    int order = strcmp(pool_text(strings, left->role), pool_text(strings, right->role));
    return order ? order : strcmp(pool_text(strings, left->key), pool_text(strings, right->key));
}

static const char *name_member(const struct bundle *bundle, const struct bundle_member *member,
                               size_t number, struct text *name)
{
    name->size = 0;
    text_format(name, "%s/%zu-", pool_text(&bundle->strings, member->role), number);
    for (const char *at = file_name_of(pool_text(&bundle->strings, member->origin));
         *at && name->size < 90; at++)
        text_add_char(name, isascii(*at) && (isalnum(*at) || strchr(".+-", *at)) ? *at : '_');
    return text_string(name);
}

static pconv_error *write_manifest(struct tar *tar, const struct bundle *bundle,
                                   const struct bundle_member *members)
{
    AUTO_FREE struct text name = {0}, text = {0};
    json_auto_t *files = json_array();
    for (size_t i = 0; i < bundle->members.count; i++)
        TRY_ALLOC(
            json_array_append_new(
                files,
                json_pack("{ss so so so}", "name", name_member(bundle, &members[i], i, &name),
                          "role", json_text(pool_text(&bundle->strings, members[i].role)), "key",
                          json_text(pool_text(&bundle->strings, members[i].key)), "origin",
                          json_text(pool_text(&bundle->strings, members[i].origin)))) == 0);
    json_auto_t *manifest =
        json_pack("{ss si sO}", "format", FORMAT, "version", FORMAT_VERSION, "files", files);
    TRY(text_add_document(&text, manifest, JSON_INDENT(2)));
    TRY(write_head(tar, MANIFEST, text.size));
    return write_bytes(tar, text.data, text.size);
}

pconv_error *bundle_write(const struct bundle *bundle, const struct output *output)
{
    SCOPED(tar_deinit) struct tar tar = {0};
    TRY(tar_init(&tar, output->name, true));
    TRY(check(&tar,
              tar.call.archive_write_set_format_pax_restricted(tar.archive) == ARCHIVE_OK &&
                  tar.call.archive_write_add_filter_zstd(tar.archive) == ARCHIVE_OK &&
                  tar.call.archive_write_set_bytes_in_last_block(tar.archive, 1) == ARCHIVE_OK &&
                  tar.call.archive_write_open_fd(tar.archive, output->fd) == ARCHIVE_OK,
              "write"));
    /* Threads add members in any order. */
    AUTO_FREE VEC(struct bundle_member) members = {0};
    TRY(vec_append(&members, bundle->members.items, bundle->members.count));
    qsort_r(members.items, members.count, sizeof *members.items, compare_members,
            (void *)&bundle->strings);
    TRY(write_manifest(&tar, bundle, members.items));
    AUTO_FREE struct text name = {0};
    VEC_EACH (member, &members) {
        TRY(write_head(&tar, name_member(bundle, member, (size_t)(member - members.items), &name),
                       member->size));
        for (uint64_t done = 0; done < member->size; done += STEP) {
            size_t size = (size_t)MIN(STEP, member->size - done);
            TRY(file_read_at(bundle->spool, SPOOL_NAME, member->offset + done, tar.buffer, size));
            TRY(write_bytes(&tar, tar.buffer, size));
        }
    }
    TRY(text_error(&name));
    return check(&tar, tar.call.archive_write_close(tar.archive) == ARCHIVE_OK, "write");
}

static pconv_error *store_member(struct tar *tar, struct bundle *bundle, const char *name,
                                 uint64_t packed_size)
{
    struct stored stored = {.offset = bundle->size};
    while (starts_with(name, "./"))
        name += 2;
    TRY(pool_intern(&tar->names, name, &stored.name));
    for (la_ssize_t got; (got = tar->call.archive_read_data(tar->archive, tar->buffer, STEP));) {
        TRY(check(tar, got > 0, "read"));
        bundle->size += (uint64_t)got;
        TRY(check_expansion_limit(tar->path, packed_size, bundle->size, MOST_EXPANSION,
                                  "if you trust it, decompress it to a .tar first"));
        TRY(file_write(bundle->spool, SPOOL_NAME, tar->buffer, (size_t)got));
    }
    stored.size = bundle->size - stored.offset;
    uint32_t at;
    return table_intern(&tar->stored, &stored, &at);
}

static const struct stored *find_stored(const struct tar *tar, const char *name)
{
    uint32_t id = pool_find(&tar->names, name), at = table_find(&tar->stored, &id);
    return at == NO_ID ? NULL : &tar->stored.items[at];
}

static pconv_error *list_member(const struct tar *tar, struct bundle *bundle, json_t *entry)
{
    const char *name, *role, *key, *origin;
    if (json_unpack(entry, "{ss ss ss ss}", "name", &name, "role", &role, "key", &key, "origin",
                    &origin) != 0)
        return errno == ENOMEM
                   ? error_no_memory()
                   : error_new(PCONV_ERROR_INPUT,
                               "%s: an entry of " MANIFEST " lacks its name, role, key or origin",
                               tar->path);
    const struct stored *stored = find_stored(tar, name);
    if (!stored)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: " MANIFEST " lists %s, which the archive does not hold", tar->path,
                         name);
    struct bundle_member member = {.offset = stored->offset, .size = stored->size};
    TRY(pool_intern(&bundle->strings, role, &member.role));
    TRY(pool_intern(&bundle->strings, key, &member.key));
    TRY(pool_intern(&bundle->strings, origin, &member.origin));
    uint32_t at;
    return table_intern(&bundle->members, &member, &at);
}

static pconv_error *read_manifest(const struct tar *tar, struct bundle *bundle)
{
    const struct stored *stored = find_stored(tar, MANIFEST);
    if (!stored || stored->size > LARGEST_MANIFEST)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: not a symbol bundle, as --pack writes them: it has no " MANIFEST
                         " of at most 64 MiB",
                         tar->path);
    AUTO_FREE char *text = malloc(stored->size + 1);
    TRY_ALLOC(text);
    TRY(file_read_at(bundle->spool, SPOOL_NAME, stored->offset, text, stored->size));
    json_error_t fault;
    json_auto_t *manifest = NULL;
    TRY(json_parse(text, stored->size, 0, &manifest, &fault));
    const char *format;
    int version;
    json_t *files;
    if (!manifest || json_unpack_ex(manifest, &fault, 0, "{ss si so}", "format", &format, "version",
                                    &version, "files", &files) != 0)
        return errno == ENOMEM ? error_no_memory()
                               : error_new(PCONV_ERROR_INPUT, "%s: " MANIFEST " is damaged: %s",
                                           tar->path, fault.text);
    if (!same_text(format, FORMAT) || version != FORMAT_VERSION)
        return error_new(
            PCONV_ERROR_INPUT,
            "%s: it holds version %d of %s, and this pconv reads version %d of " FORMAT, tar->path,
            version, format, FORMAT_VERSION);
    for (size_t i = 0; i < json_array_size(files); i++)
        TRY(list_member(tar, bundle, json_array_get(files, i)));
    return NULL;
}

pconv_error *bundle_read(struct bundle *bundle, int fd, const char *path)
{
    SCOPED(tar_deinit) struct tar tar = {0};
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_from_errno("%s: cannot read", path);
    TRY(tar_init(&tar, path, false));
    tar.call.archive_read_support_format_tar(tar.archive);
    tar.call.archive_read_support_filter_zstd(tar.archive);
    tar.call.archive_read_support_filter_gzip(tar.archive);
    TRY(check(&tar, tar.call.archive_read_open_fd(tar.archive, fd, STEP) == ARCHIVE_OK, "read"));
    struct archive_entry *entry;
    size_t members = 0;
    for (int result;
         (result = tar.call.archive_read_next_header(tar.archive, &entry)) != ARCHIVE_EOF;) {
        TRY(check(&tar, result == ARCHIVE_OK || result == ARCHIVE_WARN, "read"));
        if (++members > MOST_MEMBERS)
            return error_new(PCONV_ERROR_INPUT, "%s: it has more than the limit of %d members",
                             path, MOST_MEMBERS);
        const char *name = tar.call.archive_entry_pathname(entry);
        if (name && tar.call.archive_entry_filetype(entry) == AE_IFREG)
            TRY(store_member(&tar, bundle, name, (uint64_t)status.st_size));
    }
    return read_manifest(&tar, bundle);
}
