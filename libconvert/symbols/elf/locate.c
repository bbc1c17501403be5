/*
 * Each search first lists candidate paths, best first, and then opens and checks them in turn.
 * Bundles and the files that the recording encloses come before the paths, and debuginfod after
 * them.
 */
#include "symbols/elf/locate.h"

#include "io/file.h"
#include "symbols/elf/debuginfod.h"
#include "symbols/elf/identity.h"

#include <dirent.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <inttypes.h>
#include <isa-l/crc.h>

static void propose_folder(struct candidates *candidates, const char *folder)
{
    const int most_files = 4096;
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        if (i < most_files)
            propose(candidates, PLACE_GUESSED, "%s/%s", folder, entries[i]->d_name);
        free(entries[i]);
    }
}

/* The recording has no path for the file, so try the build id of every file nearby. */
static void propose_everything(struct candidates *candidates, const struct locator *locator)
{
    const char *root = locator->options->symfs;
    VEC_EACH (file, &locator->files->files)
        if (file->kind == CODE_ELF && !same_text(file->path, UNKNOWN_PATH))
            propose(candidates, PLACE_GUESSED, "%s%s", root ? root : "", file->path);
    VEC_EACH (folder, &locator->options->debug_dirs)
        propose_folder(candidates, *folder);
    if (locator->input_folder)
        propose_folder(candidates, locator->input_folder);
}

static void propose_binaries(struct candidates *candidates, const struct locator *locator,
                             const struct mapped_file *mapped)
{
    const struct symbol_options *options = locator->options;
    const char *path = mapped->path;
    if (options->symfs)
        propose(candidates, PLACE_GIVEN, "%s%s", options->symfs, path);
    else
        propose(candidates, PLACE_RECORDED, "%s", path);
    propose_in_debug_dirs(candidates, options, PLACE_GIVEN, path, "");
    /* A memfd has no path, but is mostly named after the file that was copied into it. */
    if (starts_with(path, MEMFD_PREFIX))
        VEC_EACH (folder, &options->debug_dirs)
            propose(candidates, PLACE_GIVEN, "%s/%s", *folder,
                    file_name_of(path + strlen(MEMFD_PREFIX)));
    /* A process that still runs leads to its container's files, and to one that was deleted. */
    if (mapped->pid > 0 && host_may_be_origin(&locator->host, locator->origin)) {
        propose(candidates, PLACE_RUNNING, "/proc/%d/root%s", mapped->pid, path);
        propose(candidates, PLACE_RUNNING, "/proc/%d/exe", mapped->pid);
        propose(candidates, PLACE_RUNNING, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapped->pid,
                mapped->map_start, mapped->map_start + mapped->map_size);
    }
    if (!mapped->build_id.size)
        return;
    propose_by_build_id(candidates, options, &mapped->build_id, "");
    propose_perf_cache(candidates, &mapped->build_id, "elf");
    propose_perf_cache(candidates, &mapped->build_id, ""); /* as perf kept it before 4.8 */
    if (locator->input_folder)
        propose(candidates, PLACE_GUESSED, "%s/%s", locator->input_folder, file_name_of(path));
    if (options->symfs)
        propose(candidates, PLACE_GUESSED, "%s", path);
    if (same_text(path, UNKNOWN_PATH))
        propose_everything(candidates, locator);
}

static pconv_error *accept_binary(const struct locator *locator, const struct mapped_file *mapped,
                                  enum place place, struct symbol_source *source,
                                  struct elf_file **file)
{
    bool is_accepted = false;
    if (!*file || !elf_file_has_code(*file)) {
        elf_file_close(file);
        return NULL;
    }
    if (mapped->build_id.size && (place == PLACE_GUESSED || place == PLACE_RUNNING))
        is_accepted = build_id_equal(&(*file)->build_id, &mapped->build_id);
    else if (mapped->build_id.size)
        is_accepted = identity_has_build_id(*file, &mapped->build_id, source);
    else if (place != PLACE_RUNNING || mapped->inode)
        TRY(identity_weigh(locator, mapped, *file, place, source, &is_accepted));
    if (!is_accepted)
        elf_file_close(file);
    return NULL;
}

/* Tries the places that `guide` leads to. It is a mapping of the same build, or `mapped` itself. */
static pconv_error *search_by(const struct locator *locator, const struct mapped_file *mapped,
                              struct listed_binary guide, struct symbol_source *source,
                              struct elf_file **binary)
{
    SCOPED(candidates_deinit) struct candidates candidates = {0};
    propose_binaries(&candidates, guide.locator, guide.file);
    TRY_ALLOC(!candidates.failed);
    VEC_EACH (candidate, &candidates.list) {
        if (guide.file != mapped)
            candidate->place = PLACE_GUESSED;
        TRY((mapped->kind == CODE_KERNEL_MODULE ? elf_file_open_packed
                                                : elf_file_open)(candidate->path, binary));
        char cause[128];
        if (!*binary && candidate->place <= PLACE_GIVEN && errno != ENOENT && errno != ENOTDIR)
            source_explain_in_detail(
                source, REASON_UNREADABLE, "%s cannot be read (%s); supply a copy with --debug-dir",
                candidate->path,
                errno == ENOEXEC || errno == EINVAL ? "not an ELF file"
                                                    : strerror_r(errno, cause, sizeof cause));
        TRY(accept_binary(locator, mapped, candidate->place, source, binary));
        if (*binary)
            break;
    }
    return NULL;
}

static pconv_error *search_for_binary(const struct locator *locator,
                                      const struct mapped_file *mapped,
                                      struct symbol_source *source, struct elf_file **binary)
{
    TRY(search_by(locator, mapped, (struct listed_binary){locator, mapped}, source, binary));
    VEC_EACH (other, &locator->store->binaries)
        if (!*binary && other->file->path != mapped->path &&
            build_id_equal(&other->file->build_id, &mapped->build_id))
            TRY(search_by(locator, mapped, *other, source, binary));
    if (!*binary)
        TRY(debuginfod_get(locator, SERVED_BINARY, &mapped->build_id, source, binary));
    if (*binary && !elf_file_has_code(*binary))
        elf_file_close(binary);
    if (*binary)
        source_forgive(source);
    else
        source_explain(source, REASON_NOT_FOUND);
    return NULL;
}

/* Accepts a NULL file. */
static pconv_error *open_enclosed(const struct locator *locator, struct enclosed_file *file,
                                  struct elf_file **opened)
{
    AUTO_CLOSE int fd = -1;
    if (!file)
        return NULL;
    TRY(enclosed_open(locator->enclosed, file, &fd));
    return elf_file_adopt(file->name, &fd, opened);
}

static struct enclosed_file *find_enclosed(const struct locator *locator,
                                           const struct mapped_file *mapped)
{
    return mapped->build_id.size
               ? enclosed_by_build_id(locator->enclosed, ENCLOSED_BINARY, &mapped->build_id)
               : enclosed_by_inode(locator->enclosed, mapped->inode, (uint32_t)mapped->generation,
                                   mapped->path);
}

struct want locate_want_binary(const struct locator *locator, const struct mapped_file *mapped)
{
    if (mapped->build_id.size)
        return want_for("binary", "%s", build_id_text(&mapped->build_id).hex);
    /* Without a build id, a bundled file is valid only for the recording that it was packed for. */
    return want_for("binary", "%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%s", locator->origin->first_time,
                    mapped->inode, mapped->generation + mapped->low_address_space, mapped->path);
}

pconv_error *locate_binary(const struct locator *locator, const struct mapped_file *mapped,
                           struct symbol_source *source, struct elf_file **binary)
{
    struct want want = locate_want_binary(locator, mapped);
    TRY(symbol_store_get_elf(locator->store, &want, binary));
    if (!*binary)
        TRY(open_enclosed(locator, find_enclosed(locator, mapped), binary));
    TRY(accept_binary(locator, mapped, PLACE_BUNDLED, source, binary));
    if (!*binary)
        TRY(search_for_binary(locator, mapped, source, binary));
    if (*binary && mapped->build_id.size) {
        TRY(identity_check_listed_code(locator, mapped, *binary, &source->disproves_build_id));
        if (source->disproves_build_id)
            elf_file_close(binary);
    }
    if (!*binary || mapped->awaits_returns)
        return NULL;
    return symbol_store_note_elf(locator->store, &want, *binary);
}

static void propose_linked(struct candidates *candidates, const struct symbol_options *options,
                           const char *path, const struct elf_file *binary, const char *link)
{
    int beside = folder_length(binary->path), recorded = folder_length(path);
    propose(candidates, PLACE_LINKED, "%.*s%s", beside, binary->path, link);
    propose(candidates, PLACE_LINKED, "%.*s.debug/%s", beside, binary->path, link);
    VEC_EACH (folder, &options->debug_dirs) {
        propose(candidates, PLACE_LINKED, "%s/%s", *folder, link);
        propose(candidates, PLACE_LINKED, "%s/%.*s%s", *folder, recorded, path, link);
    }
    propose(candidates, PLACE_LINKED, "%s" SYSTEM_DEBUG_FOLDER "/%.*s%s",
            options->symfs ? options->symfs : "", recorded, path, link);
}

static pconv_error *checksum_of(const struct elf_file *file, uint32_t *checksum)
{
    const size_t step = 256 << 10;
    AUTO_FREE uint8_t *buffer = malloc(step);
    TRY_ALLOC(buffer);
    *checksum = 0;
    size_t got = step;
    for (uint64_t offset = 0; got == step; offset += got) {
        TRY(file_read_some(file->fd, file->path, offset, buffer, step, &got));
        *checksum = crc32_gzip_refl(*checksum, buffer, got);
    }
    return NULL;
}

static pconv_error *accept_debug_file(const struct candidate *candidate,
                                      const struct elf_file *file, uint32_t linked_checksum,
                                      struct symbol_source *source, bool *accepted)
{
    *accepted = build_id_equal(&file->build_id, &source->build_id);
    if (*accepted || candidate->place != PLACE_LINKED)
        return NULL;
    if (file->build_id.size && source->build_id.size) {
        *accepted = identity_has_build_id(file, &source->build_id, source);
        return NULL;
    }
    uint32_t checksum;
    TRY(checksum_of(file, &checksum));
    *accepted = checksum == linked_checksum;
    if (!*accepted)
        source_refuse(source, "%s is not used: its checksum differs from the one in the debuglink",
                      file->path);
    return NULL;
}

static int richness(const struct elf_file *file)
{
    if (file && elf_file_debug_section(file, "info"))
        return 2;
    return file && elf_file_section_of_type(file, SHT_SYMTAB) ? 1 : 0;
}

static pconv_error *search_for_debug_file(const struct locator *locator, const char *path,
                                          const struct elf_file *binary,
                                          struct symbol_source *source, struct elf_file **debug)
{
    const struct symbol_options *options = locator->options;
    SCOPED(candidates_deinit) struct candidates candidates = {0};
    propose_by_build_id(&candidates, options, &source->build_id, ".debug");
    GElf_Word checksum = 0;
    const char *link = binary ? dwelf_elf_gnu_debuglink(binary->elf, &checksum) : NULL;
    if (link)
        propose_linked(&candidates, options, path, binary, link);
    propose_in_debug_dirs(&candidates, options, PLACE_GUESSED, path, ".debug");
    propose_in_debug_dirs(&candidates, options, PLACE_GUESSED, path, "");
    propose_perf_cache(&candidates, &source->build_id, "debug");
    propose_perf_cache(&candidates, &source->build_id, "elf");
    TRY_ALLOC(!candidates.failed);

    int best = richness(binary);
    for (size_t i = 0; i < candidates.list.count && best < 2; i++) {
        SCOPED(elf_file_close) struct elf_file *file = NULL;
        bool accepted = false;
        TRY(elf_file_open(candidates.list.items[i].path, &file));
        if (file && richness(file) > best)
            TRY(accept_debug_file(&candidates.list.items[i], file, checksum, source, &accepted));
        if (accepted) {
            struct elf_file *poorer = *debug;
            *debug = file;
            file = poorer;
            best = richness(*debug);
            source_forgive(source);
        }
    }
    return NULL;
}

pconv_error *locate_debug_file(const struct locator *locator, const char *path,
                               const struct elf_file *binary, struct symbol_source *source,
                               struct elf_file **debug)
{
    if (richness(binary) == 2)
        return NULL;
    elf_library_watch_memory();
    GElf_Word checksum = 0;
    const char *link = binary ? dwelf_elf_gnu_debuglink(binary->elf, &checksum) : NULL;
    TRY(elf_library_check_memory(NULL));
    struct want want = want_for("debug", "%s", build_id_text(&source->build_id).hex);
    if (!source->build_id.size && link)
        want = want_for("debug", "%08" PRIx32 ":%s", checksum, link);
    TRY(symbol_store_get_elf(locator->store, &want, debug));
    if (!*debug)
        TRY(open_enclosed(
            locator,
            enclosed_by_build_id(locator->enclosed, ENCLOSED_DEBUG_FILE, &source->build_id),
            debug));
    if (*debug && (*debug)->build_id.size && source->build_id.size &&
        !identity_has_build_id(*debug, &source->build_id, source))
        elf_file_close(debug);
    if (!*debug)
        TRY(search_for_debug_file(locator, path, binary, source, debug));
    SCOPED(elf_file_close) struct elf_file *served = NULL;
    if (richness(*debug) < 2)
        TRY(debuginfod_get(locator, SERVED_DEBUG_FILE, &source->build_id, source, &served));
    if (richness(served) > MAX(richness(*debug), richness(binary))) {
        elf_file_close(debug);
        *debug = served;
        served = NULL;
    }
    return symbol_store_note_elf(locator->store, &want, *debug);
}

/* What a file says of the DWARF that it shares with others. It can be declared AUTO_FREE. */
struct shared_link {
    char *content;
    const char *path; /* NULL if it shares none */
    struct build_id id;
    bool is_shared_file; /* this is the shared file itself, and the id is its own */
};

/* GNU's section holds a path and a build id. DWARF 5's has a checksum in place of the build id. */
static pconv_error *read_shared_link(const struct elf_file *file, struct shared_link *link)
{
    const struct elf_section *gnu = elf_file_section(file, ".gnu_debugaltlink"),
                             *standard = elf_file_debug_section(file, "sup");
    size_t size;
    if (!gnu && !standard)
        return NULL;
    TRY(elf_section_load(file, gnu ? gnu : standard, &link->content, &size));
    struct cursor fields = cursor_over(link->content, size, file->swap);
    if (!gnu) {
        cursor_u16(&fields); /* the version */
        link->is_shared_file = cursor_u8(&fields);
    }
    link->path = cursor_string(&fields);
    struct cursor id = cursor_split(&fields, gnu ? fields.left : cursor_uleb(&fields));
    if (id.left)
        link->id = build_id_from(id.at, id.left);
    return NULL;
}

static pconv_error *close_unless_linked(struct elf_file **file, const struct build_id *id)
{
    AUTO_FREE struct shared_link own = {0};
    if (!*file || build_id_equal(&(*file)->build_id, id))
        return NULL;
    TRY(read_shared_link(*file, &own));
    if (!own.is_shared_file || !build_id_equal(&own.id, id))
        elf_file_close(file);
    return NULL;
}

pconv_error *locate_shared_dwarf(const struct locator *locator, const struct elf_file *debug,
                                 struct symbol_source *source, struct elf_file **shared)
{
    const struct symbol_options *options = locator->options;
    AUTO_FREE struct shared_link named = {0};
    TRY(read_shared_link(debug, &named));
    if (!named.path || named.is_shared_file)
        return NULL;
    const char *link = named.path;
    struct build_id id = named.id;

    SCOPED(candidates_deinit) struct candidates candidates = {0};
    AUTO_FREE char *real = realpath(debug->path, NULL); /* relative links start from there */
    const char *beside = real ? real : debug->path;
    if (link[0] != '/')
        propose(&candidates, PLACE_GUESSED, "%.*s%s", folder_length(beside), beside, link);
    else if (options->symfs)
        propose(&candidates, PLACE_GUESSED, "%s%s", options->symfs, link);
    propose(&candidates, PLACE_GUESSED, "%s", link);
    propose_by_build_id(&candidates, options, &id, ".debug");
    propose_in_debug_dirs(&candidates, options, PLACE_GUESSED, link, "");
    if (strstr(link, "/.dwz/"))
        propose_in_debug_dirs(&candidates, options, PLACE_GUESSED, strstr(link, "/.dwz/"), "");
    propose(&candidates, PLACE_GUESSED, "%.*s%s", folder_length(beside), beside,
            file_name_of(link));
    TRY_ALLOC(!candidates.failed);
    struct want want = want_for("debug", "%s", build_id_text(&id).hex);
    TRY(symbol_store_get_elf(locator->store, &want, shared));
    for (size_t i = 0; !*shared && i < candidates.list.count; i++) {
        TRY(elf_file_open(candidates.list.items[i].path, shared));
        TRY(close_unless_linked(shared, &id));
    }
    if (!*shared)
        TRY(debuginfod_get(locator, SERVED_DEBUG_FILE, &id, source, shared));
    if (*shared)
        return symbol_store_note_elf(locator->store, &want, *shared);
    source_refuse(source,
                  "%s keeps part of its DWARF in %s, which was not found, so inlined "
                  "functions may be missing; name its folder with --debug-dir",
                  debug->path, link);
    return NULL;
}
