#include "symbols/elf/candidates.h"

void candidates_deinit(struct candidates *candidates)
{
    VEC_EACH (candidate, &candidates->list)
        free(candidate->path);
    free(candidates->list.items);
}

static void propose_text(struct candidates *candidates, enum place place, struct text path)
{
    pconv_error *error = text_error(&path);
    if (!error && path.size)
        error = vec_push(&candidates->list, (struct candidate){path.data, place});
    if (error || !path.size)
        free(path.data);
    candidates->failed |= error != NULL;
    pconv_error_free(error);
}

void propose(struct candidates *candidates, enum place place, const char *format, ...)
{
    struct text path = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vformat(&path, format, arguments);
    va_end(arguments);
    propose_text(candidates, place, path);
}

void locate_in_perf_cache(struct text *path, const struct build_id *id, const char *item)
{
    const char *cache = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    struct build_id_text name = build_id_text(id);
    if (id->size && (cache || home))
        text_format(path, "%s%s/.build-id/%.2s/%s%s%s", cache ? cache : home,
                    cache ? "" : "/.debug", name.hex, name.hex + 2, *item ? "/" : "", item);
}

void propose_perf_cache(struct candidates *candidates, const struct build_id *id, const char *item)
{
    struct text path = {0};
    locate_in_perf_cache(&path, id, item);
    propose_text(candidates, PLACE_GUESSED, path);
}

void propose_by_build_id(struct candidates *candidates, const struct symbol_options *options,
                         const struct build_id *id, const char *suffix)
{
    if (!id->size)
        return;
    struct build_id_text name = build_id_text(id);
    const char *rest = name.hex + 2;
    VEC_EACH (folder, &options->debug_dirs) {
        propose(candidates, PLACE_GUESSED, "%s/.build-id/%.2s/%s%s", *folder, name.hex, rest,
                suffix);
        propose(candidates, PLACE_GUESSED, "%s/%.2s/%s%s", *folder, name.hex, rest, suffix);
        propose(candidates, PLACE_GUESSED, "%s/%s%s", *folder, name.hex, suffix);
        /* This is how a debuginfod server and its clients' caches are laid out. */
        propose(candidates, PLACE_GUESSED, "%s/%s/%s", *folder, name.hex,
                *suffix ? "debuginfo" : "executable");
    }
    if (options->symfs)
        propose(candidates, PLACE_GUESSED, "%s" SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s%s",
                options->symfs, name.hex, rest, suffix);
    propose(candidates, PLACE_GUESSED, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s%s", name.hex, rest,
            suffix);
}

void propose_in_debug_dirs(struct candidates *candidates, const struct symbol_options *options,
                           enum place place, const char *path, const char *suffix)
{
    VEC_EACH (folder, &options->debug_dirs) {
        propose(candidates, place, "%s%s%s", *folder, path, suffix);
        propose(candidates, place, "%s/%s%s", *folder, file_name_of(path), suffix);
    }
}
