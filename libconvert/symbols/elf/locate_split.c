#include "symbols/elf/locate.h"

#include <inttypes.h>

static struct want want_of(const struct symbol_source *source, const struct split_link *link)
{
    if (link)
        return want_for("dwo", "%016" PRIx64, link->id);
    const char *name = file_name_of(source->binary_path.data);
    return want_for("dwp", "%s",
                    source->build_id.size ? build_id_text(&source->build_id).hex : name);
}

static void propose_packages(struct candidates *candidates, const struct symbol_source *source)
{
    const char *binary = source->binary_path.data, *debug = source->file.data;
    propose(candidates, PLACE_GUESSED, "%s.dwp", binary);
    propose(candidates, PLACE_GUESSED, "%.*s%s.dwp", folder_length(debug), debug,
            file_name_of(binary));
    propose_in_debug_dirs(candidates, source->locator->options, PLACE_GUESSED, binary, ".dwp");
}

static void propose_objects(struct candidates *candidates, const struct symbol_source *source,
                            const struct split_link *link)
{
    const struct symbol_options *options = source->locator->options;
    const char *folder = link->name[0] != '/' && link->folder ? link->folder : "";
    if (options->symfs)
        propose(candidates, PLACE_GUESSED, "%s/%s/%s", options->symfs, folder, link->name);
    propose(candidates, PLACE_GUESSED, "%s/%s", folder, link->name);
    VEC_EACH (given, &options->debug_dirs) {
        propose(candidates, PLACE_GUESSED, "%s/%s", *given, link->name);
        propose(candidates, PLACE_GUESSED, "%s/%s", *given, file_name_of(link->name));
    }
    const char *neighbours[] = {source->binary_path.data, source->file.data};
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        int length = folder_length(neighbours[i]);
        propose(candidates, PLACE_GUESSED, "%.*s%s", length, neighbours[i], link->name);
        propose(candidates, PLACE_GUESSED, "%.*s%s", length, neighbours[i],
                file_name_of(link->name));
    }
}

static pconv_error *open_candidate(const void *context, const struct split_link *link,
                                   size_t number, struct elf_file **file, bool *exhausted)
{
    const struct symbol_source *source = context;
    struct want want = want_of(source, link);
    if (!number)
        return symbol_store_get_elf(source->locator->store, &want, file);
    SCOPED(candidates_deinit) struct candidates candidates = {0};
    if (link)
        propose_objects(&candidates, source, link);
    else
        propose_packages(&candidates, source);
    TRY_ALLOC(!candidates.failed);
    *exhausted = number == candidates.list.count;
    return elf_file_open(candidates.list.items[number - 1].path, file);
}

static pconv_error *use(const void *context, const struct split_link *link,
                        const struct elf_file *file)
{
    const struct symbol_source *source = context;
    struct want want = want_of(source, link);
    return symbol_store_note_elf(source->locator->store, &want, file);
}

struct split_finder locate_split_dwarf(const struct symbol_source *source)
{
    return (struct split_finder){source, open_candidate, use};
}
