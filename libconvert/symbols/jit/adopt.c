#include "io/file.h"
#include "symbols/jit/discover.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* Anyone can put a file in /tmp under the name that another user's process would use. */
static bool may_be_planted(const char *path, const struct stat *status, const struct origin *origin)
{
    AUTO_FREE char *folder = strndup(path, (size_t)folder_length(path));
    struct stat above, link;
    if (folder && stat(*folder ? folder : ".", &above) == 0 && !(above.st_mode & S_IWOTH))
        return false;
    uid_t owners[] = {status->st_uid, lstat(path, &link) == 0 ? link.st_uid : status->st_uid};
    for (size_t i = 0; i < COUNT_OF(owners); i++)
        if (owners[i] && owners[i] != geteuid() && owners[i] != origin->owner)
            return true;
    return false;
}

static struct want want_of(const struct discovery *discovery, uint32_t space, bool is_dump)
{
    const struct space *of = &discovery->index->history->spaces.items[space];
    return want_for(is_dump ? "jitdump" : "perf-map", "%" PRIu64 ":%d:%" PRIu64,
                    discovery->locator->origin->first_time, of->pid, of->began);
}

/* Takes over the descriptor. */
static pconv_error *load_open(const struct discovery *discovery, const char *path, int *fd,
                              bool is_dump, struct jit_source *source)
{
    struct stat status;
    if (fstat(*fd, &status) != 0)
        return error_from_errno("%s: cannot read", path);
    struct cache_key key = cache_key_of_file(&jit_table_kind, &status, NULL);
    key.variant = is_dump;
    struct jit_file file = {path, *fd, (uint64_t)status.st_size, is_dump};
    void *table = NULL;
    TRY(cache_get(discovery->cache, &key, &file, &source->held, &table));
    source->table = table;
    source->fd = *fd;
    *fd = -1;
    TRY_ALLOC(source->found_at = strdup(path));
    return NULL;
}

pconv_error *jit_source_load_bundled(const struct discovery *discovery, uint32_t space,
                                     bool is_dump, struct jit_source *source)
{
    struct want want = want_of(discovery, space, is_dump);
    AUTO_CLOSE int fd = -1;
    AUTO_FREE struct text name = {0};
    TRY(symbol_store_get(discovery->locator->store, &want, &fd, &name));
    if (fd < 0)
        return NULL;
    source->bundles = discovery->locator->store;
    source->want = want;
    return load_open(discovery, name.data, &fd, is_dump, source);
}

/* Damage to a file that nobody asked for by name does not end the conversion. */
static pconv_error *report_as_damage(const struct discovery *discovery, pconv_error *error)
{
    if (!error || error_is_of_machine(error))
        return error;
    pconv_error *told = feedback_damage(discovery->feedback, "%s", pconv_error_get_message(error));
    pconv_error_free(error);
    return told;
}

pconv_error *jit_source_load_enclosed(const struct discovery *discovery, struct enclosed_file *file,
                                      struct jit_source *source)
{
    AUTO_CLOSE int fd = -1;
    source->enclosed = discovery->locator->enclosed;
    source->enclosed_file = file;
    pconv_error *error = enclosed_open(source->enclosed, file, &fd);
    if (!error)
        error = load_open(discovery, file->name, &fd, file->head.role == ENCLOSED_JITDUMP, source);
    return report_as_damage(discovery, error);
}

pconv_error *jit_source_reopen(const struct jit_source *source, int *fd)
{
    AUTO_FREE struct text name = {0};
    struct stat status;
    if (source->bundles)
        return symbol_store_get(source->bundles, &source->want, fd, &name);
    if (source->enclosed)
        return enclosed_open(source->enclosed, source->enclosed_file, fd);
    *fd = file_open_regular(source->found_at, &status);
    return *fd < 0 ? error_from_errno("%s: cannot open", source->found_at) : NULL;
}

pconv_error *jit_source_load(const struct discovery *discovery, const char *path, bool is_dump,
                             enum jit_lead lead, struct jit_source *source)
{
    const char *option = is_dump ? "--jitdump" : "--perf-map";
    char cause[128];
    struct stat status;
    *source = (struct jit_source){0};
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    if (fd < 0 && (lead == LEAD_GIVEN || errno_is_exhaustion(errno)))
        return error_from_errno("%s: cannot open", path);
    if (fd < 0 && (lead == LEAD_LOOSE || errno == ENOENT || errno == ENOTDIR))
        return NULL;
    if (fd < 0)
        return feedback_warn(discovery->feedback, "%s cannot be read (%s); pass a copy to %s", path,
                             errno == EINVAL ? "not a regular file"
                                             : strerror_r(errno, cause, sizeof cause),
                             option);
    if (lead != LEAD_GIVEN && may_be_planted(path, &status, discovery->locator->origin))
        return lead == LEAD_LOOSE
                   ? NULL
                   : feedback_warn(
                         discovery->feedback,
                         "%s is not used: it lies in a shared folder and belongs to another user; pass it to %s if you trust it",
                         path, option);

    pconv_error *error = load_open(discovery, path, &fd, is_dump, source);
    if (lead != LEAD_GIVEN)
        return report_as_damage(discovery, error);
    TRY(error);
    if (!is_dump && !source->table->codes.count && source->table->faults.count)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: not a perf map: no line has the form START SIZE NAME", path);
    return NULL;
}

bool jit_source_load_quietly(const struct locator *locator, const char *path,
                             struct jit_source *source)
{
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(path, &status);
    if (fd < 0)
        return false;
    struct discovery discovery = {.cache = locator->store->cache};
    if (!may_be_planted(path, &status, locator->origin))
        pconv_error_free(load_open(&discovery, path, &fd, true, source));
    if (source->table)
        file_close(&source->fd);
    return true;
}

void jit_source_drop(struct jit_source *source)
{
    if (source->table)
        file_close(&source->fd);
    cache_release(source->held);
    free(source->found_at);
    free(source->path);
    range_history_deinit(&source->retimed);
    *source = (struct jit_source){0};
}

static pconv_error *line_up_clocks(const struct discovery *discovery, struct jit_source *source)
{
    const struct origin *origin = discovery->locator->origin;
    const struct range_history *ranges = &source->table->ranges;
    bool in_tsc = source->table->header.in_tsc;
    if (!ranges->ranges.count)
        return NULL;
    source->last_time = vec_last(&ranges->ranges)->since;
    source->is_timed =
        origin->clock == CLOCK_OF_EACH_JIT ||
        (origin->has_times && (in_tsc ? origin->clock == CLOCK_OF_PERF && origin->tsc.multiplier
                                      : origin->clock == CLOCK_OF_JITS));
    if (!source->is_timed)
        return feedback_warn(
            discovery->feedback,
            "%s: its clock cannot be compared with the samples', so only the order of its records tells reused addresses apart; record %s",
            source->found_at,
            in_tsc ? "without -k, on a machine whose TSC perf can convert"
                   : "with perf record -k mono");
    if (!in_tsc || origin->clock == CLOCK_OF_EACH_JIT)
        return NULL;
    source->last_time = 0;
    VEC_EACH (range, &ranges->ranges) {
        struct timed_range retimed = *range;
        uint64_t time = tsc_to_time(&origin->tsc, range->since);
        retimed.since = source->last_time = MAX(source->last_time, time);
        TRY(range_history_add(&source->retimed, retimed));
    }
    return range_history_seal(&source->retimed);
}

static pconv_error *report_faults(struct feedback *feedback, const struct jit_source *source,
                                  const struct runtime *runtime)
{
    const struct jit_table *table = source->table;
    const char *advice = runtime ? runtime->advice_if_cut : NULL;
    if (table->faults.count)
        TRY(feedback_damage(feedback,
                            "%s: skipped %" PRIu64
                            " %s%s that cannot be read; the first is at %s %" PRIu64,
                            source->found_at, table->faults.count,
                            table->is_dump ? "record" : "line", table->faults.count == 1 ? "" : "s",
                            table->is_dump ? "byte" : "line", table->faults.first));
    /*
     * This is normal for a runtime that still runs or buffers its writes, so it is only a warning.
     */
    if (table->is_cut && table->is_dump)
        return feedback_warn(feedback,
                             "%s: the jitdump is cut short after byte %" PRIu64
                             "; the records before that are used%s%s",
                             source->found_at, table->consumed, advice ? "; " : "",
                             advice ? advice : "");
    if (table->is_cut)
        return feedback_warn(feedback,
                             "%s: line %" PRIu64
                             " has no line end and may be cut short, so it is not used",
                             source->found_at, table->lines_read + 1);
    return NULL;
}

static char *path_as_written(const struct history *history, const struct jit_source *source,
                             uint32_t space)
{
    const char *announced = source->table->is_dump ? jit_announced_dump(history, space) : NULL;
    char usual[64];
    if (source->table->is_dump)
        snprintf(usual, sizeof usual, "jit-%u.dump", source->table->header.pid);
    else
        snprintf(usual, sizeof usual, source->pid < 0 ? "perf.map" : "/tmp/perf-%d.map",
                 source->pid);
    return strdup(announced ? announced : usual);
}

pconv_error *jit_source_adopt(const struct discovery *discovery, struct jit_source *source,
                              uint32_t space)
{
    struct jit_index *index = discovery->index;
    struct jit_process *process = &index->processes[space];
    source->pid = index->history->spaces.items[space].pid;
    TRY_ALLOC(source->path = path_as_written(index->history, source, space));
    struct want want = want_of(discovery, space, source->table->is_dump);
    TRY(symbol_store_note(discovery->locator->store, &want, source->found_at, source->fd));
    file_close(&source->fd);
    TRY(report_faults(discovery->feedback, source, index->traits[space].runtime));
    if (source->table->is_dump)
        TRY(line_up_clocks(discovery, source));
    TRY(vec_push(&index->sources, *source));
    *(source->table->is_dump ? &process->dump : &process->map) = (uint32_t)index->sources.count - 1;
    *source = (struct jit_source){0};
    return NULL;
}
