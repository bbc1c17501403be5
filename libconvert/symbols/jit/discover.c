#include "symbols/jit/discover.h"

#include "base/text.h"
#include "process/maps.h"
#include "symbols/live.h"

#include <dirent.h>
#include <stdio.h>

#define MOST_LOOSE_FILES 64

/* The number in a name such as perf-123.map, or -1. */
static int32_t pid_in_name(const char *path, bool is_dump)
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

/* The path of the jitdump that the space mapped to announce it, or NULL. */
static const char *announced_dump(const struct history *history, uint32_t space)
{
    VEC_EACH (range, &history->spaces.items[space].regions.ranges) {
        const char *path =
            history->files.files.items[history->regions.items[range->value].file].path;
        if (pid_in_name(path, true) >= 0)
            return path;
    }
    return NULL;
}

static bool may_have_jit(const struct space_traits *traits)
{
    return traits->has_anonymous_code || traits->runtime || !traits->has_files;
}

/* Of the programs that a pid ran, the last that can have generated code; else the last. */
static uint32_t space_of_pid(const struct jit_index *index, int32_t pid)
{
    const struct history *history = index->history;
    uint32_t last = id_timeline_latest(&history->space_of_pid, pid);
    return last == NO_ID || index->traits[last].last_with_code == NO_ID
               ? last
               : index->traits[last].last_with_code;
}

static pconv_error *adopt(const struct discovery *discovery, struct jit_source *source,
                          uint32_t space)
{
    const struct history *history = discovery->index->history;
    int32_t pid = history->spaces.items[space].pid;
    const char *path = source->table->is_dump ? announced_dump(history, space) : NULL;
    char usual[64];
    if (source->table->is_dump)
        snprintf(usual, sizeof usual, "jit-%u.dump", source->table->header.pid);
    else
        snprintf(usual, sizeof usual, pid < 0 ? "perf.map" : "/tmp/perf-%d.map", pid);
    return jit_source_adopt(discovery, source, space, path ? path : usual);
}

/* The space without such a file whose anonymous memory holds most of the code; NO_ID if none holds
 * any. */
static uint32_t best_fitting_space(const struct jit_index *index, const struct jit_source *source)
{
    uint32_t best = NO_ID;
    size_t most = 0;
    for (uint32_t space = KERNEL_SPACE + 1; space < index->history->spaces.count; space++) {
        if (!index->traits[space].has_anonymous_code ||
            has_source(index, space, source->table->is_dump))
            continue;
        struct jit_fit fit = jit_source_fit(index->history, source, space);
        if (fit.inside > most && fit.inside >= fit.outside) {
            most = fit.inside;
            best = space;
        }
    }
    return best;
}

static uint32_t only_process(const struct jit_index *index)
{
    uint32_t only = NO_ID;
    VEC_EACH (entry, &index->history->space_of_pid.ids) {
        if (entry->id != ANY_PID && only != NO_ID)
            return NO_ID;
        if (entry->id != ANY_PID)
            only = space_of_pid(index, entry->id);
    }
    return only;
}

/* In a container a process knows itself by another pid than the recording does. */
static uint32_t owner_of_given(const struct jit_index *index, struct file_of_pid given,
                               const struct jit_source *source)
{
    bool is_dump = source->table->is_dump;
    uint32_t anyone = space_of_pid(index, ANY_PID);
    if (given.pid != ANY_PID)
        return space_of_pid(index, given.pid) == NO_ID ? anyone : space_of_pid(index, given.pid);
    int32_t own_pid = is_dump ? (int32_t)source->table->header.pid : pid_in_name(given.path, false);
    uint32_t named = space_of_pid(index, own_pid);
    if (named != NO_ID && jit_source_fit(index->history, source, named).inside)
        return named;
    uint32_t candidates[] = {best_fitting_space(index, source), named, only_process(index)};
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
        return adopt(discovery, &source, space);
    return feedback_warn(discovery->feedback, "%s is not used: %s; say whose it is, as PID:FILE",
                         given.path,
                         space == NO_ID ? "it belongs to no process of this input"
                                        : "its process has another already");
}

static pconv_error *take_bundled(const struct discovery *discovery, uint32_t space, bool is_dump)
{
    SCOPED(jit_source_drop) struct jit_source source = {0};
    if (!has_source(discovery->index, space, is_dump))
        TRY(jit_source_load_bundled(discovery, space, is_dump, &source));
    return source.table ? adopt(discovery, &source, space) : NULL;
}

static PRINTF_LIKE(4, 5) pconv_error *try_path(const struct discovery *discovery, uint32_t space,
                                               bool is_dump, const char *format, ...)
{
    const struct jit_index *index = discovery->index;
    if (has_source(index, space, is_dump))
        return NULL;
    AUTO_FREE struct text path = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&path, format, arguments);
    va_end(arguments);
    TRY(text_error(&path));
    SCOPED(jit_source_drop) struct jit_source source = {0};
    TRY(jit_source_load(discovery, path.data, is_dump, LEAD_NAMED, &source));
    if (!source.table)
        return NULL;
    /* Pids are reused, and these files outlive their processes. Addresses are random each run. */
    struct jit_fit fit = jit_source_fit(index->history, &source, space);
    if (fit.inside || !fit.outside || !index->traits[space].has_files ||
        (!index->traits[space].has_anonymous_code && is_dump))
        return adopt(discovery, &source, space);
    if (!may_have_jit(&index->traits[space]))
        return NULL;
    return feedback_warn(
        discovery->feedback,
        "%s is not used: its code lies in no memory that process %d mapped, so it is from another run; pass it to %s if it is not",
        path.data, index->history->spaces.items[space].pid, is_dump ? "--jitdump" : "--perf-map");
}

/* Beside the input, then where the runtime wrote it. */
static pconv_error *try_places(const struct discovery *discovery, uint32_t space, bool is_dump,
                               const char *path, bool is_running)
{
    const struct symbolizer *symbolizer = discovery->symbolizer;
    const char *root = symbolizer->options->symfs;
    if (symbolizer->input_folder)
        TRY(try_path(discovery, space, is_dump, "%s/%s", symbolizer->input_folder,
                     file_name_of(path)));
    if (root)
        TRY(try_path(discovery, space, is_dump, "%s%s", root, path));
    if (is_running)
        TRY(try_path(discovery, space, is_dump, "/proc/%d/root%s",
                     discovery->index->history->spaces.items[space].pid, path));
    /* Without mappings, nothing could show that a file here is another machine's. */
    if (!discovery->index->traits[space].has_files &&
        !host_may_be_origin(&symbolizer->host, symbolizer->origin))
        return NULL;
    return try_path(discovery, space, is_dump, "%s", path);
}

static pconv_error *search_for_space(const struct discovery *discovery, uint32_t space)
{
    const struct jit_index *index = discovery->index;
    int32_t pid = index->history->spaces.items[space].pid, own_pid = pid;
    const char *dump = announced_dump(index->history, space);
    if (discovery->symbolizer->supplies->bundles.count) {
        TRY(take_bundled(discovery, space, true));
        TRY(take_bundled(discovery, space, false));
    }
    if (pid < 0 || (!dump && space_of_pid(index, pid) != space))
        return NULL;
    bool is_running = (dump || may_have_jit(&index->traits[space])) &&
                      live_is_running(discovery->symbolizer, index->history, space);
    if (dump) {
        own_pid = pid_in_name(dump, true);
        TRY(try_places(discovery, space, true, dump, is_running));
        if (!has_source(index, space, true))
            TRY(feedback_warn(
                discovery->feedback,
                "process %d wrote %s, which was not found; put it beside the input, or pass it to --jitdump",
                pid, dump));
    } else if (is_running) {
        own_pid = live_inner_pid(pid);
    }
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", own_pid);
    TRY(try_places(discovery, space, false, path, is_running));
    if (dump) /* .NET keeps the two together, wherever it is told to put them */
        TRY(try_path(discovery, space, false, "%.*s%s", folder_length(dump), dump,
                     file_name_of(path)));
    snprintf(path, sizeof path, "/tmp/perf-%d.map", pid);
    return own_pid == pid ? NULL : try_places(discovery, space, false, path, false);
}

static bool lacks_names(const struct jit_index *index)
{
    for (uint32_t space = KERNEL_SPACE + 1; space < index->history->spaces.count; space++)
        if (index->traits[space].has_anonymous_code && jit_index_owner(index, space) == NO_ID)
            return true;
    return false;
}

static int is_perf_map(const struct dirent *entry)
{
    return pid_in_name(entry->d_name, false) >= 0;
}

static pconv_error *try_loose_map(const struct discovery *discovery, const char *folder,
                                  const char *name)
{
    const struct jit_index *index = discovery->index;
    AUTO_FREE struct text path = {0};
    text_format(&path, "%s/%s", folder, name);
    TRY(text_error(&path));
    VEC_EACH (source, &index->sources)
        if (same_text(source->found_at, path.data))
            return NULL;
    SCOPED(jit_source_drop) struct jit_source source = {0};
    TRY(jit_source_load(discovery, path.data, false, LEAD_LOOSE, &source));
    uint32_t space = source.table ? best_fitting_space(index, &source) : NO_ID;
    return space == NO_ID || jit_index_owner(index, space) != NO_ID
               ? NULL
               : adopt(discovery, &source, space);
}

/* The map of a container that has ended is named after a pid that the recording does not hold. */
static pconv_error *search_folder(const struct discovery *discovery, const char *root,
                                  const char *below)
{
    if (!root || !lacks_names(discovery->index))
        return NULL;
    AUTO_FREE struct text folder = {0};
    text_format(&folder, "%s%s", root, below);
    TRY(text_error(&folder));
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder.data, &entries, is_perf_map, alphasort);
    pconv_error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (!error && count <= MOST_LOOSE_FILES)
            error = try_loose_map(discovery, folder.data, entries[i]->d_name);
        free(entries[i]);
    }
    return error;
}

/* The order of the sources shows in the output, and must not depend on how they were found. */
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
                            const struct symbolizer *symbolizer, struct feedback *feedback)
{
    const pconv_options *options = symbolizer->options;
    struct discovery discovery = {index, symbolizer, feedback};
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
    for (uint32_t space = KERNEL_SPACE + 1; space < history->spaces.count; space++)
        TRY(search_for_space(&discovery, space));
    TRY(search_folder(&discovery, symbolizer->input_folder, ""));
    TRY(search_folder(&discovery, options->symfs, "/tmp"));
    return number_by_space(index);
}
