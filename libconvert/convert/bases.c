#include "convert/bases.h"

#include "convert/glance.h"
#include "io/file.h"
#include "io/folder_walk.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/stat.h>

struct finder {
    const pconv_options *options;
    struct feedback *feedback;
    string_list *runs;
};

static bool exists_with(const char *path, size_t length, const char *ending)
{
    AUTO_FREE struct text other = {0};
    struct stat status;
    text_format(&other, "%.*s%s", (int)length, path, ending);
    return stat(text_string(&other), &status) == 0;
}

/* perf record makes such a folder for --threads and for --kcore. */
static bool is_one_recording(const char *folder)
{
    size_t length = strlen(folder);
    return exists_with(folder, length, "/data") &&
           (exists_with(folder, length, "/data.0") || exists_with(folder, length, "/kcore_dir"));
}

/* When perf or prec records over a file, it keeps the old one as FILE.old. That is no new run. */
static bool is_superseded(const char *path)
{
    return ends_with(path, ".old") && exists_with(path, strlen(path) - strlen(".old"), "");
}

static bool holds_symbols(const char *name)
{
    return fnmatch("@(perf-*.map|jit-*.dump|*kallsyms|*.tar.zst)", name, FNM_EXTMATCH) == 0;
}

static pconv_error *add_if_profile(const struct finder *finder, const char *path)
{
    SCOPED(glance_deinit) struct glance glance = {0};
    TRY(glance_at(path, finder->options, &glance));
    /*
     * With --from, every file counts as a run. So does an empty file, which is a run that failed.
     */
    if (!glance.is_no_profile || finder->options->from)
        return string_list_add(finder->runs, path);
    return feedback_warn(finder->feedback, "%s: not a profile, so it is no run of the base", path);
}

static pconv_error *add_entry(const struct finder *finder, FTS *walk, FTSENT *entry)
{
    const char *path = entry->fts_path;
    if (entry->fts_level &&
        (entry->fts_name[0] == '.' || holds_symbols(entry->fts_name) || is_superseded(path))) {
        fts_set(walk, entry, FTS_SKIP);
        return NULL;
    }
    switch (entry->fts_info) {
    case FTS_D:
        if (!is_one_recording(path))
            return NULL;
        fts_set(walk, entry, FTS_SKIP);
        return string_list_add(finder->runs, path);
    case FTS_F:
    case FTS_SLNONE:
        return add_if_profile(finder, path);
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        errno = entry->fts_errno;
        return error_from_errno("%s: cannot open", path);
    default:
        return NULL;
    }
}

static pconv_error *add_path(const struct finder *finder, const char *path)
{
    struct stat status;
    if (same_text(path, "-") || stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return string_list_add(finder->runs, path);
    SCOPED(walk_close) FTS *walk = walk_open(path);
    if (!walk)
        return error_from_errno("%s: cannot open", path);
    size_t before = finder->runs->count;
    for (FTSENT *entry; (entry = fts_read(walk));)
        TRY(add_entry(finder, walk, entry));
    if (errno)
        return error_from_errno("%s: cannot read", path);
    if (finder->runs->count == before)
        return error_new(PCONV_ERROR_INPUT, "--diff %s: there is no profile in this folder", path);
    return NULL;
}

static pconv_error *add_matches(const struct finder *finder, const char *pattern)
{
    SCOPED(globfree) glob_t matches = {0};
    if (glob(pattern, GLOB_BRACE, NULL, &matches) == GLOB_NOSPACE)
        return error_no_memory();
    size_t before = finder->runs->count;
    for (size_t i = 0; i < matches.gl_pathc; i++)
        if (ends_with(pattern, ".old") || !is_superseded(matches.gl_pathv[i]))
            TRY(add_path(finder, matches.gl_pathv[i]));
    if (finder->runs->count == before)
        return error_new(PCONV_ERROR_INPUT, "--diff %s: no run matches this pattern", pattern);
    return NULL;
}

pconv_error *bases_find(const pconv_options *options, struct feedback *feedback, string_list *runs)
{
    struct finder finder = {options, feedback, runs};
    VEC_EACH (base, &options->bases) {
        struct stat status;
        bool is_pattern = strpbrk(*base, "*?[{") && lstat(*base, &status) != 0;
        TRY((is_pattern ? add_matches : add_path)(&finder, *base));
    }
    return NULL;
}

static bool is_given_by_name(const pconv_options *options, const char *run)
{
    VEC_EACH (base, &options->bases)
        if (same_text(*base, run))
            return true;
    return false;
}

pconv_error *bases_refuse_input(const pconv_options *options, const string_list *runs,
                                const char *input)
{
    struct stat new, old;
    if (!runs->count || stat(input, &new) != 0)
        return NULL;
    VEC_EACH (run, runs)
        if (!is_given_by_name(options, *run) && stat(*run, &old) == 0 && file_is_same(&old, &new))
            return error_new(PCONV_ERROR_USAGE,
                             "%s is a new run, but the folder or pattern of --diff takes it in too",
                             input);
    return NULL;
}
