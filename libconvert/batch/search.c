#include "batch/search.h"

#include "base/text.h"
#include "batch/ledger.h"
#include "io/file.h"
#include "io/folder_walk.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

static bool matches_any(const char *name, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, name, 0) != 0)
        patterns++;
    return *patterns;
}

static bool claims_to_be_profile(const char *name)
{
    static const char *const patterns[] = {"*.data",        "*.data.*",      "*.perf", "*.folded*",
                                           "*.collapsed*",  "*.pprof*",      "*.prof", "*.pb.gz",
                                           "*.cpuprofile*", "*.speedscope*", NULL};
    return matches_any(name, patterns);
}

bool found_claims_to_be_profile(const struct found *found)
{
    return claims_to_be_profile(file_name_of(found->path));
}

/* Files that lie beside recordings and hold their symbols. */
static bool is_companion(const char *name)
{
    static const char *const patterns[] = {"perf-*.map", "jit-*.dump", "*kallsyms", "maps",
                                           "*.maps",     "*.tar.zst",  NULL};
    return matches_any(name, patterns) || (strstr(name, "kallsyms") && !claims_to_be_profile(name));
}

/* The same for every path to one file. */
struct file_key {
    char text[40];
};

static struct file_key key_of(const struct stat *status)
{
    struct file_key key;
    snprintf(key.text, sizeof key.text, "%jx:%jx", (uintmax_t)status->st_dev,
             (uintmax_t)status->st_ino);
    return key;
}

bool search_has_met(const struct string_pool *met, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && pool_find(met, key_of(&status).text) != NO_ID;
}

const char *found_name(const struct found *found, unsigned depth)
{
    const char *at = found->identity + strlen(found->identity);
    while (at && depth--)
        at = memrchr(found->identity, '/', (size_t)(at - found->identity));
    return at ? at + 1 : NULL;
}

/* A symbolic link is named by its own name, not its target's, because the user knows that one. */
static pconv_error *identify(struct found *found)
{
    const char *name = file_name_of(found->path);
    AUTO_FREE struct text folder = {0};
    bool is_nameless = same_text(name, ".") || same_text(name, "..");
    text_format(&folder, "%.*s.",
                is_nameless ? (int)strlen(found->path) : folder_length(found->path), found->path);
    TRY(text_error(&folder));
    AUTO_FREE char *real = realpath(is_nameless ? found->path : folder.data, NULL);
    found->fault = real || found->fault ? found->fault : errno;
    struct text identity = {0};
    text_format(&identity, "%s%s%s", real && real[1] ? real : "", is_nameless ? "" : "/",
                is_nameless ? "" : name);
    text_string(&identity);
    found->identity = identity.data;
    return text_error(&identity);
}

static pconv_error *add(found_list *list, const char *path, unsigned level, int fault)
{
    TRY(vec_push(list, (struct found){NULL, NULL, MAX(level, 1), MAX(level, 1), level > 0, fault}));
    char *copy = vec_last(list)->path = strdup(path);
    TRY_ALLOC(copy);
    for (size_t length = strlen(copy); length > 1 && copy[length - 1] == '/';)
        copy[--length] = '\0';
    return identify(vec_last(list));
}

static bool holds_file(const char *folder, const char *name)
{
    AUTO_FREE struct text path = {0};
    struct stat status;
    text_format(&path, "%s/%s", folder, name);
    return stat(text_string(&path), &status) == 0 && S_ISREG(status.st_mode);
}

/*
 * Whether a batch wrote the file. Where the searched folder is itself that batch's, its outputs are
 * what the user asks to convert, unless their inputs are in the search as well.
 */
static pconv_error *check_if_output(struct ledger_reader *reader, const FTSENT *file,
                                    const char *real_root, bool *is_output)
{
    for (const FTSENT *above = file->fts_parent; !*is_output && above->fts_level >= FTS_ROOTLEVEL;
         above = above->fts_parent) {
        AUTO_FREE char *folder = strndup(file->fts_path, above->fts_pathlen);
        TRY_ALLOC(folder);
        const char *name = file->fts_path + above->fts_pathlen, *input = NULL;
        if (ledger_is_in(folder))
            TRY(ledger_find_source(reader, folder, name + strspn(name, "/"), &input));
        *is_output =
            input &&
            (above->fts_level > FTS_ROOTLEVEL ||
             (real_root && starts_with(input, real_root) && input[strlen(real_root)] == '/'));
    }
    return NULL;
}

static pconv_error *search(const char *input, const struct stat *out_dir, const char *ending,
                           found_list *list, struct string_pool *met)
{
    SCOPED(walk_close) FTS *walk = walk_open(input);
    if (!walk)
        return add(list, input, 0, errno);
    SCOPED(ledger_reader_deinit) struct ledger_reader reader = {0};
    AUTO_FREE char *real_root = realpath(input, NULL);
    bool holds_outputs = false;
    for (FTSENT *entry; (entry = fts_read(walk));) {
        unsigned level = (unsigned)entry->fts_level;
        bool is_hidden = level && entry->fts_name[0] == '.';
        uint32_t id;
        if (entry->fts_info == FTS_F)
            TRY(pool_intern(met, key_of(entry->fts_statp).text, &id));
        if (entry->fts_info == FTS_D) {
            bool is_out_dir = file_is_same(entry->fts_statp, out_dir);
            bool is_recording =
                holds_file(entry->fts_path, "data") && holds_file(entry->fts_path, "data.0");
            holds_outputs |= is_out_dir && !level;
            if (is_hidden || is_recording || (is_out_dir && level))
                fts_set(walk, entry, FTS_SKIP);
            if (is_recording && !is_hidden)
                TRY(add(list, entry->fts_path, level, 0));
        } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
                   entry->fts_info == FTS_NS) {
            if (!is_hidden)
                TRY(add(list, entry->fts_path, level, entry->fts_errno));
        } else if (entry->fts_info == FTS_F || entry->fts_info == FTS_SLNONE ||
                   (!level && entry->fts_info != FTS_DP)) {
            bool is_other = is_companion(entry->fts_name) ||
                            (holds_outputs && ends_with(entry->fts_name, ending));
            if (level && !is_hidden)
                TRY(check_if_output(&reader, entry, real_root, &is_other));
            if (!level || !(is_hidden || is_other))
                TRY(add(list, entry->fts_path, level, 0));
        }
    }
    return errno == ENOMEM ? error_no_memory() : NULL;
}

static pconv_error *drop_repeats(found_list *list)
{
    SCOPED(pool_deinit) struct string_pool seen = {0};
    size_t kept = 0;
    VEC_EACH (found, list) {
        uint32_t id;
        size_t known = pool_count(&seen);
        TRY(pool_intern(&seen, found->identity, &id));
        if (id == known || found->fault) {
            struct found moved = *found;
            *found = list->items[kept];
            list->items[kept++] = moved;
        }
    }
    for (; list->count > kept; list->count--) {
        free(vec_last(list)->path);
        free(vec_last(list)->identity);
    }
    return NULL;
}

/* Where inputs would get the same output name, adds one more folder to each of their names. */
static pconv_error *deepen(found_list *list, bool *has_changed)
{
    SCOPED(pool_deinit) struct string_pool names = {0};
    AUTO_FREE uint32_t *ids = calloc(2 * list->count + 1, sizeof *ids);
    TRY_ALLOC(ids);
    uint32_t *uses = ids + list->count;
    for (size_t i = 0; i < list->count; i++) {
        TRY(pool_intern(&names, found_name(&list->items[i], list->items[i].depth), &ids[i]));
        uses[ids[i]]++;
    }
    *has_changed = false;
    for (size_t i = 0; i < list->count; i++) {
        bool is_deepened =
            uses[ids[i]] > 1 && found_name(&list->items[i], list->items[i].depth + 1);
        list->items[i].depth += is_deepened;
        *has_changed |= is_deepened;
    }
    return NULL;
}

pconv_error *search_inputs(const char *const *inputs, size_t count, const char *out_dir,
                           const char *ending, found_list *list, struct string_pool *met)
{
    struct stat status;
    if (stat(out_dir, &status) != 0)
        return error_from_errno("%s: cannot open", out_dir);
    for (size_t i = 0; i < count; i++) {
        if (!inputs[i] || same_text(inputs[i], "-"))
            return error_new(
                PCONV_ERROR_USAGE,
                "--out-dir names outputs after their inputs, so it cannot read standard input");
        TRY(search(inputs[i], &status, ending, list, met));
    }
    TRY(drop_repeats(list));
    for (bool has_changed = true; has_changed;)
        TRY(deepen(list, &has_changed));
    return NULL;
}

void found_list_deinit(found_list *list)
{
    VEC_EACH (found, list) {
        free(found->path);
        free(found->identity);
    }
    free(list->items);
}
