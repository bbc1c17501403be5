#include "symbols/jit/discover.h"

#include "base/text.h"
#include "process/maps.h"
#include "symbols/live.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

/* For more processes than this, listing the folders is quicker than trying each one's name. */
#define MANY_SPACES 256

struct listed_map {
    int32_t pid;
};

/* The pids that have a perf map in one of the places where try_places looks. */
struct map_listing {
    TABLE(struct listed_map, pid) pids;
    bool is_complete;
};

int32_t jit_pid_in_name(const char *path, bool is_dump)
{
    const char *name = file_name_of(path), *prefix = is_dump ? "jit-" : "perf-";
    if (!starts_with(name, prefix) || !ends_with(name, is_dump ? ".dump" : ".map"))
        return -1;
    name += strlen(prefix);
    size_t digits = strspn(name, "0123456789");
    return digits && digits <= 9 ? (int32_t)strtol(name, NULL, 10) : -1;
}

static bool has_source(const struct jit_index *index, uint32_t space, bool is_dump)
{
    return (is_dump ? index->processes[space].dump : index->processes[space].map) != NO_ID;
}

const char *jit_announced_dump(const struct history *history, uint32_t space)
{
    VEC_EACH (range, &history->spaces.items[space].regions.ranges) {
        const char *path =
            history->files.files.items[history->regions.items[range->value].file].path;
        if (jit_pid_in_name(path, true) >= 0)
            return path;
    }
    return NULL;
}

static bool may_have_jit(const struct space_traits *traits)
{
    return traits->has_anonymous_code || traits->runtime || !traits->has_files;
}

uint32_t jit_space_of_pid(const struct jit_index *index, int32_t pid)
{
    const struct history *history = index->history;
    uint32_t last = id_timeline_latest(&history->space_of_pid, pid);
    return last == NO_ID || index->traits[last].last_with_code == NO_ID
               ? last
               : index->traits[last].last_with_code;
}

/*
 * Counts the spaces without such a file that hold most of its code, and sets *first to one of them.
 * A child that generated nothing itself is served by its parent's file.
 */
static size_t count_fitting_spaces(const struct jit_index *index, const struct jit_source *source,
                                   uint32_t *first)
{
    size_t count = 0;
    for (uint32_t space = KERNEL_SPACE + 1; space < index->history->spaces.count; space++) {
        if (!index->traits[space].generates_code ||
            has_source(index, space, source->table->is_dump))
            continue;
        struct jit_fit fit = jit_source_fit(index->history, source, space);
        if (fit.inside && fit.inside >= fit.outside && !count++)
            *first = space;
    }
    return count;
}

static uint32_t only_process(const struct jit_index *index)
{
    uint32_t only = NO_ID;
    VEC_EACH (entry, &index->history->space_of_pid.ids) {
        if (entry->id != ANY_PID && only != NO_ID)
            return NO_ID;
        if (entry->id != ANY_PID)
            only = jit_space_of_pid(index, entry->id);
    }
    return only;
}

/* In a container a process knows itself by another pid than the recording does. */
static uint32_t owner_of_given(const struct jit_index *index, struct file_of_pid given,
                               const struct jit_source *source)
{
    bool is_dump = source->table->is_dump;
    uint32_t anyone = jit_space_of_pid(index, ANY_PID);
    if (given.pid != ANY_PID)
        return jit_space_of_pid(index, given.pid) == NO_ID ? anyone
                                                           : jit_space_of_pid(index, given.pid);
    int32_t own_pid =
        is_dump ? (int32_t)source->table->header.pid : jit_pid_in_name(given.path, false);
    uint32_t named = jit_space_of_pid(index, own_pid);
    if (named != NO_ID && jit_source_fit(index->history, source, named).inside)
        return named;
    uint32_t fitting = NO_ID;
    if (count_fitting_spaces(index, source, &fitting) > 1)
        return NO_ID;
    uint32_t candidates[] = {fitting, named, only_process(index)};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i] != NO_ID)
            return candidates[i];
    return anyone;
}

static pconv_error *take_given(const struct discovery *discovery, const char *value, bool is_dump)
{
    struct file_of_pid given = file_of_pid_parse(value);
    SCOPED(jit_source_drop) struct jit_source source = {0};
    TRY(jit_source_load(discovery, given.path, is_dump, LEAD_GIVEN, &source));
    uint32_t space = owner_of_given(discovery->index, given, &source);
    if (space != NO_ID && !has_source(discovery->index, space, is_dump))
        return jit_source_adopt(discovery, &source, space);
    return feedback_warn(discovery->feedback, "%s is not used: %s; say whose it is, as PID:FILE",
                         given.path,
                         space == NO_ID ? "it belongs to no one process of this input"
                                        : "its process has another already");
}

static pconv_error *take_bundled(const struct discovery *discovery, uint32_t space, bool is_dump)
{
    SCOPED(jit_source_drop) struct jit_source source = {0};
    if (!has_source(discovery->index, space, is_dump))
        TRY(jit_source_load_bundled(discovery, space, is_dump, &source));
    return source.table ? jit_source_adopt(discovery, &source, space) : NULL;
}

/* A file that a process has written, if it was asked to. */
struct sought {
    uint32_t space;
    bool is_dump;
    const char *path; /* as the process saw it */
};

/* Why a file with the right name is not the process's, or NULL. */
static const char *find_conflict(const struct discovery *discovery, struct sought sought,
                                 const struct jit_source *source)
{
    const struct jit_index *index = discovery->index;
    const struct space_traits *traits = &index->traits[sought.space];
    uint32_t writer = source->table->header.pid;
    if (sought.is_dump && writer && writer != (uint32_t)jit_pid_in_name(sought.path, true))
        return "its header has another pid";
    struct jit_fit fit = jit_source_fit(index->history, source, sought.space);
    if (!fit.inside && fit.outside && traits->has_files &&
        (traits->has_anonymous_code || !sought.is_dump))
        return "its code lies in no memory that the process mapped";
    return jit_find_time_conflict(discovery->locator, index->history, source, sought.space,
                                  sought.path);
}

static pconv_error *adopt_unless_foreign(const struct discovery *discovery, struct sought sought,
                                         struct jit_source *source)
{
    const struct jit_index *index = discovery->index;
    if (!source->table)
        return NULL;
    const char *conflict = find_conflict(discovery, sought, source);
    if (!conflict)
        return jit_source_adopt(discovery, source, sought.space);
    if (!may_have_jit(&index->traits[sought.space]))
        return NULL;
    return feedback_warn(
        discovery->feedback,
        "%s is not used for process %d: %s, so it seems to be from another run; pass it to %s if it is not",
        source->found_at, index->history->spaces.items[sought.space].pid, conflict,
        sought.is_dump ? "--jitdump" : "--perf-map");
}

/* prec copies whatever had the right name, so the file is checked like any other. */
static pconv_error *try_enclosed(const struct discovery *discovery, uint32_t space, bool is_dump)
{
    struct enclosed_file *file = enclosed_by_pid(
        discovery->locator->enclosed, is_dump ? ENCLOSED_JITDUMP : ENCLOSED_PERF_MAP,
        discovery->index->history->spaces.items[space].pid);
    if (!file || has_source(discovery->index, space, is_dump))
        return NULL;
    SCOPED(jit_source_drop) struct jit_source source = {0};
    TRY(jit_source_load_enclosed(discovery, file, &source));
    return adopt_unless_foreign(discovery, (struct sought){space, is_dump, file->path}, &source);
}

static PRINTF_LIKE(3, 4) pconv_error *try_path(const struct discovery *discovery,
                                               struct sought sought, const char *format, ...)
{
    const struct jit_index *index = discovery->index;
    if (has_source(index, sought.space, sought.is_dump))
        return NULL;
    AUTO_FREE struct text path = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&path, format, arguments);
    va_end(arguments);
    TRY(text_error(&path));
    SCOPED(jit_source_drop) struct jit_source source = {0};
    TRY(jit_source_load(discovery, path.data, sought.is_dump, LEAD_NAMED, &source));
    return adopt_unless_foreign(discovery, sought, &source);
}

/* Beside the input, then where the runtime wrote it. */
static pconv_error *try_places(const struct discovery *discovery, struct sought sought,
                               bool is_running)
{
    const struct locator *locator = discovery->locator;
    const struct history *history = discovery->index->history;
    const char *root = locator->options->symfs;
    int32_t pid = history->spaces.items[sought.space].pid;
    /* Every container has the same few pids, so with fixed addresses any one's file would pass. */
    bool needs_own_root = jit_pid_in_name(sought.path, sought.is_dump) != pid && is_running &&
                          jit_layout_of(history, sought.space, (struct jit_fit){0}) == LAYOUT_FIXED;
    if (locator->input_folder && !needs_own_root)
        TRY(try_path(discovery, sought, "%s/%s", locator->input_folder, file_name_of(sought.path)));
    if (root)
        TRY(try_path(discovery, sought, "%s%s", root, sought.path));
    if (is_running)
        TRY(try_path(discovery, sought, "/proc/%d/root%s", pid, sought.path));
    /* Without mappings, nothing could show that a file here is another machine's. */
    if (needs_own_root || (!discovery->index->traits[sought.space].has_files &&
                           !host_may_be_origin(&locator->host, locator->origin)))
        return NULL;
    return try_path(discovery, sought, "%s", sought.path);
}

static void map_listing_deinit(struct map_listing *listing)
{
    table_deinit(&listing->pids);
}

static pconv_error *list_folder(struct map_listing *listing, const char *folder)
{
    DIR *entries = opendir(folder);
    listing->is_complete &= entries != NULL;
    if (!entries)
        return NULL;
    pconv_error *error = NULL;
    for (const struct dirent *entry; !error && (errno = 0, entry = readdir(entries));) {
        struct listed_map map = {jit_pid_in_name(entry->d_name, false)};
        uint32_t at;
        error = table_intern(&listing->pids, &map, &at);
    }
    listing->is_complete &= !errno;
    closedir(entries);
    return error;
}

static pconv_error *list_maps(const struct discovery *discovery, struct map_listing *listing)
{
    const struct locator *locator = discovery->locator;
    listing->is_complete =
        discovery->index->history->spaces.count > MANY_SPACES && !locator->options->symfs;
    if (listing->is_complete && locator->input_folder)
        TRY(list_folder(listing, locator->input_folder));
    return listing->is_complete ? list_folder(listing, "/tmp") : NULL;
}

static pconv_error *search_for_space(const struct discovery *discovery,
                                     const struct map_listing *listing, uint32_t space)
{
    const struct jit_index *index = discovery->index;
    int32_t pid = index->history->spaces.items[space].pid, own_pid = pid;
    const char *dump = jit_announced_dump(index->history, space);
    if (discovery->locator->store->bundles.count) {
        TRY(take_bundled(discovery, space, true));
        TRY(take_bundled(discovery, space, false));
    }
    if (pid < 0 || (!dump && jit_space_of_pid(index, pid) != space))
        return NULL;
    bool is_running = (dump || may_have_jit(&index->traits[space])) &&
                      live_is_running(discovery->locator, index->history, space);
    TRY(try_enclosed(discovery, space, false));
    if (dump) {
        TRY(try_enclosed(discovery, space, true));
        own_pid = jit_pid_in_name(dump, true);
        TRY(try_places(discovery, (struct sought){space, true, dump}, is_running));
        if (!has_source(index, space, true))
            TRY(feedback_warn(
                discovery->feedback,
                "process %d wrote %s, which was not found; put it beside the input, or pass it to --jitdump",
                pid, dump));
    } else if (is_running) {
        own_pid = live_inner_pid(pid);
    }
    if (!dump && !is_running && listing->is_complete && table_find(&listing->pids, &pid) == NO_ID)
        return NULL;
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", own_pid);
    struct sought map = {space, false, path};
    TRY(try_places(discovery, map, is_running));
    if (dump) /* .NET keeps the two together, wherever it is told to put them */
        TRY(try_path(discovery, map, "%.*s%s", folder_length(dump), dump, file_name_of(path)));
    snprintf(path, sizeof path, "/tmp/perf-%d.map", pid);
    return own_pid == pid ? NULL : try_places(discovery, map, false);
}

/* Orders the sources by process, so that the output does not depend on how they were found. */
static pconv_error *number_by_space(struct jit_index *index)
{
    __typeof__(index->sources) ordered = {0};
    TRY(vec_reserve(&ordered, index->sources.count));
    for (size_t space = 0; space < index->history->spaces.count; space++) {
        uint32_t *ids[] = {&index->processes[space].dump, &index->processes[space].map};
        for (size_t i = 0; i < COUNT_OF(ids); i++) {
            if (*ids[i] == NO_ID)
                continue;
            ordered.items[ordered.count] = index->sources.items[*ids[i]];
            *ids[i] = (uint32_t)ordered.count++;
        }
    }
    free(index->sources.items);
    index->sources = ordered;
    return NULL;
}

pconv_error *jit_index_open(struct jit_index *index, const struct history *history,
                            const struct locator *locator, struct feedback *feedback)
{
    const struct symbol_options *options = locator->options;
    struct discovery discovery = {index, locator, feedback, locator->store->cache};
    *index = (struct jit_index){history};
    TRY(runtime_survey(history, &index->traits));
    TRY_ALLOC(index->processes = calloc(history->spaces.count, sizeof *index->processes));
    for (size_t space = 0; space < history->spaces.count; space++)
        index->processes[space] = (struct jit_process){NO_ID, NO_ID};
    if (options->no_jit || options->no_symbolize)
        return NULL;
    VEC_EACH (value, &options->jitdumps)
        TRY(take_given(&discovery, *value, true));
    VEC_EACH (value, &options->perf_maps)
        TRY(take_given(&discovery, *value, false));
    SCOPED(map_listing_deinit) struct map_listing listing = {0};
    TRY(list_maps(&discovery, &listing));
    for (uint32_t space = KERNEL_SPACE + 1; space < history->spaces.count; space++)
        TRY(search_for_space(&discovery, &listing, space));
    TRY(jit_find_container_maps(&discovery));
    return number_by_space(index);
}
