/*
 * The map of a container that has ended is named after a pid that the recording does not hold.
 * Its addresses show whose it is only if they are random and shared with no other process.
 */
#include "symbols/jit/discover.h"

#include "symbols/live.h"

#include <dirent.h>

/* The maps that fit a process which has none. */
struct claims {
    size_t count;
    char *first; /* its path */
    bool first_fits_others;
};

struct container_search {
    const struct discovery *discovery;
    struct discovery trial; /* with a cache that keeps nothing, since most maps are of no use */
    bool *has_forked; /* by space: a child went on with its program, and so with its addresses */
    struct claims *claims; /* by space */
};

static void search_deinit(struct container_search *search)
{
    for (size_t i = 0; search->claims && i < search->discovery->index->history->spaces.count; i++)
        free(search->claims[i].first);
    pconv_cache_free(search->trial.cache);
    free(search->claims);
    free(search->has_forked);
}

static bool lacks_names(const struct jit_index *index, uint32_t space)
{
    return index->traits[space].generates_code && jit_index_owner(index, space) == NO_ID;
}

static bool any_lacks_names(const struct jit_index *index)
{
    for (uint32_t space = KERNEL_SPACE + 1; space < index->history->spaces.count; space++)
        if (lacks_names(index, space))
            return true;
    return false;
}

/* The workers that a server forks put different code at the same addresses. */
static bool may_share_addresses(const struct container_search *search, uint32_t space)
{
    const struct jit_index *index = search->discovery->index;
    const struct space *process = &index->history->spaces.items[space];
    const struct runtime *runtime = index->traits[space].runtime;
    if (runtime && runtime->never_forks)
        return false;
    return !jit_saw_start(process) || process->parent != NO_ID || search->has_forked[space];
}

/* A map named after a recorded process that generated code is that process's, or is stale. */
static bool is_spoken_for(const struct jit_index *index, const char *path)
{
    VEC_EACH (source, &index->sources)
        if (same_text(source->found_at, path))
            return true;
    uint32_t named = jit_space_of_pid(index, jit_pid_in_name(path, false));
    return named != NO_ID && index->traits[named].has_anonymous_code;
}

static pconv_error *note_claims(struct container_search *search, const char *folder,
                                const char *name)
{
    const struct discovery *discovery = &search->trial;
    const struct jit_index *index = discovery->index;
    AUTO_FREE struct text path = {0};
    text_format(&path, "%s/%s", folder, name);
    TRY(text_error(&path));
    SCOPED(jit_source_drop) struct jit_source source = {0};
    if (!is_spoken_for(index, path.data))
        TRY(jit_source_load(discovery, path.data, false, LEAD_LOOSE, &source));
    struct claims *earlier = NULL;
    for (uint32_t space = KERNEL_SPACE + 1; source.table && space < index->history->spaces.count;
         space++) {
        const struct space *process = &index->history->spaces.items[space];
        if (!lacks_names(index, space) ||
            !jit_fit_is_close(jit_source_fit(index->history, &source, space)) ||
            (jit_saw_start(process) &&
             jit_is_older_than(discovery->locator, &source, process->began)))
            continue;
        struct claims *claims = &search->claims[space];
        if (!claims->count++)
            TRY_ALLOC(claims->first = strdup(path.data));
        if (earlier)
            earlier->first_fits_others = claims->first_fits_others = true;
        earlier = claims;
    }
    return NULL;
}

/*
 * Adopts the one map that fits a process. In its own root, addresses need not be provably random.
 */
static pconv_error *settle(struct container_search *search, uint32_t space, bool is_in_its_root)
{
    const struct history *history = search->discovery->index->history;
    const struct locator *locator = search->discovery->locator;
    struct claims *claims = &search->claims[space];
    /* The pid that a running process has for itself is known, and was tried. */
    if (claims->count != 1 || claims->first_fits_others || may_share_addresses(search, space) ||
        live_is_running(locator, history, space))
        return NULL;
    SCOPED(jit_source_drop) struct jit_source source = {0};
    TRY(jit_source_load(search->discovery, claims->first, false, LEAD_LOOSE, &source));
    /* V8 has only some 8,000 places for its code, so among old maps one may fit by chance. */
    if (!source.table || jit_is_older_than(locator, &source, locator->origin->first_time))
        return NULL;
    enum address_layout layout =
        jit_layout_of(history, space, jit_source_fit(history, &source, space));
    if (layout == LAYOUT_FIXED || (layout == LAYOUT_UNKNOWN && !is_in_its_root))
        return NULL;
    claims->count = 0;
    return jit_source_adopt(search->discovery, &source, space);
}

static pconv_error *ask_whose(struct container_search *search, uint32_t space)
{
    const struct claims *claims = &search->claims[space];
    int32_t pid = search->discovery->index->history->spaces.items[space].pid;
    if (claims->count == 1)
        return feedback_warn(
            search->discovery->feedback,
            "%s is not used: it fits the addresses of process %d, but so may another process's map; if it is the right one, pass it as --perf-map %d:FILE",
            claims->first, pid, pid);
    return feedback_warn(
        search->discovery->feedback,
        "%zu perf maps with other pids fit the addresses of process %d, such as %s, so none is used; pass the right one as --perf-map %d:FILE",
        claims->count, pid, claims->first, pid);
}

static int is_perf_map(const struct dirent *entry)
{
    return jit_pid_in_name(entry->d_name, false) >= 0;
}

static pconv_error *note_folder(struct container_search *search, const char *folder)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_perf_map, alphasort);
    pconv_error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (!error)
            error = note_claims(search, folder, entries[i]->d_name);
        free(entries[i]);
    }
    return error;
}

static pconv_error *search_folder(const struct discovery *discovery, const char *folder,
                                  bool is_in_its_root)
{
    const struct history *history = discovery->index->history;
    if (!any_lacks_names(discovery->index))
        return NULL;
    SCOPED(search_deinit) struct container_search search = {discovery};
    search.trial = (struct discovery){discovery->index, discovery->locator, discovery->feedback};
    TRY(pconv_cache_new(1, &search.trial.cache));
    TRY_ALLOC(search.has_forked = calloc(history->spaces.count, sizeof *search.has_forked));
    TRY_ALLOC(search.claims = calloc(history->spaces.count, sizeof *search.claims));
    VEC_EACH (space, &history->spaces)
        if (space->parent != NO_ID && space->successor == NO_ID)
            search.has_forked[space->parent] = true;
    TRY(note_folder(&search, folder));
    for (uint32_t space = KERNEL_SPACE + 1; space < history->spaces.count; space++) {
        TRY(settle(&search, space, is_in_its_root));
        if (search.claims[space].count)
            TRY(ask_whose(&search, space));
    }
    return NULL;
}

pconv_error *jit_find_container_maps(const struct discovery *discovery)
{
    const struct locator *locator = discovery->locator;
    if (locator->options->symfs) {
        AUTO_FREE struct text folder = {0};
        text_format(&folder, "%s/tmp", locator->options->symfs);
        TRY(text_error(&folder));
        TRY(search_folder(discovery, folder.data, true));
    }
    return locator->input_folder ? search_folder(discovery, locator->input_folder, false) : NULL;
}
