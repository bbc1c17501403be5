#include "convert/lookup/space.h"

#include "io/file.h"
#include "process/maps.h"
#include "symbols/elf/binary.h"
#include "symbols/elf/locate.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

void pconv_symbols_free(pconv_symbols *symbols)
{
    if (!symbols)
        return;
    forget_answers(symbols);
    free(symbols->answers.items);
    free(symbols->kept.items);
    catalogue_destroy(symbols->catalogue);
    code_map_deinit(&symbols->code);
    feedback_deinit(&symbols->feedback);
    symbol_store_close(&symbols->store);
    free(symbols);
}

/* What is to be opened. With none of these, the options say. */
struct subject {
    const char *path;
    struct build_id build_id; /* with this, the path is only a hint, and may be NULL */
    int pid;
};

/* Maps the one file's code where it was linked to be. */
static pconv_error *map_whole_space(pconv_symbols *symbols)
{
    /* Nothing else runs while this one file is opened, so all threads can build its index. */
    symbols->store.indexes.threads = options_threads(symbols->options);
    struct map_record all = {.pid = ANY_PID, .size = UINT64_MAX, .path = "/"};
    return history_map(&symbols->code.history, &all);
}

static pconv_error *map_elf(pconv_symbols *symbols, const char *path)
{
    TRY(elf_file_open_packed(path, &symbols->code.given_file));
    if (!symbols->code.given_file && errno == ENOEXEC)
        return error_new(PCONV_ERROR_INPUT, "%s: not an ELF file", path);
    if (!symbols->code.given_file)
        return error_from_errno("%s: cannot open", path);
    return map_whole_space(symbols);
}

/* Takes the binary if it is found, else its debug file, and else its index. */
static pconv_error *map_build(pconv_symbols *symbols, struct subject subject)
{
    struct code_map *map = &symbols->code;
    struct mapped_file wanted = {.path = subject.path ? subject.path : UNKNOWN_PATH,
                                 .kind = CODE_ELF,
                                 .build_id = subject.build_id};
    SCOPED(source_close) struct symbol_source search = {.build_id = subject.build_id}, index = {0};
    TRY(source_absorb(&search, locate_binary(&map->locator, &wanted, &search, &map->given_file)));
    if (!map->given_file)
        TRY(source_absorb(&search, locate_debug_file(&map->locator, wanted.path, NULL, &search,
                                                     &map->given_file)));
    if (!map->given_file)
        TRY(binary_load_index(&index, &map->locator, map->given_id = subject.build_id));
    if (map->given_file || index.kind)
        return map_whole_space(symbols);
    if (search.reason == REASON_REFUSED)
        return error_new(PCONV_ERROR_INPUT, "%s", search.detail.data);
    return error_new(
        PCONV_ERROR_INPUT,
        "%s%sno file with the build id %s was found; supply one with --debug-dir, --symbols or --debuginfod",
        subject.path ? subject.path : "", subject.path ? ": " : "",
        build_id_text(&subject.build_id).hex);
}

static pconv_error *map_process(pconv_symbols *symbols, int pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    if (access(path, F_OK) != 0)
        return error_new(PCONV_ERROR_INPUT, "there is no process %d", pid);
    host_describe_live(&symbols->code.origin);
    struct stat status;
    symbols->code.origin.owner = stat(path, &status) == 0 ? status.st_uid : 0;
    return maps_load(&symbols->code.history, (struct file_of_pid){pid, path}, &symbols->feedback);
}

static pconv_error *map_options(pconv_symbols *symbols)
{
    const pconv_options *options = symbols->options;
    if (options->symbols.maps.count > 1)
        return error_new(PCONV_ERROR_USAGE,
                         "addresses can be looked up in only one --maps at a time");
    if (options->symbols.maps.count) {
        struct file_of_pid maps = file_of_pid_parse(options->symbols.maps.items[0]);
        struct stat status;
        if (stat(maps.path, &status) == 0 && status.st_size)
            symbols->code.origin.written = nanoseconds_of(status.st_mtim);
        return maps_load(&symbols->code.history, maps, &symbols->feedback);
    }
    if (options->symbols.jitdumps.count || options->symbols.perf_maps.count ||
        options->symbols.kallsyms)
        return history_add_process(&symbols->code.history, ANY_PID);
    if (options->symbols.vdso || options->symbols.vmlinux)
        return map_elf(symbols,
                       options->symbols.vdso ? options->symbols.vdso : options->symbols.vmlinux);
    return error_new(PCONV_ERROR_USAGE, "no source of symbols was given");
}

static pconv_error *build(pconv_symbols *symbols, const pconv_options *options, pconv_cache *cache,
                          struct subject subject)
{
    symbols->options = options;
    symbols->time = JIT_LATEST;
    symbols->feedback.strict = options->strict;
    code_map_init(&symbols->code, &options->symbols, &symbols->store);
    TRY(symbol_store_open(&symbols->store, &options->symbols, cache));
    if (subject.build_id.size)
        TRY(map_build(symbols, subject));
    else if (subject.path)
        TRY(map_elf(symbols, subject.path));
    else
        TRY(subject.pid ? map_process(symbols, subject.pid) : map_options(symbols));
    TRY(code_map_seal(&symbols->code));
    symbols->space = (uint32_t)symbols->code.history.spaces.count - 1;
    return code_map_open_jit(&symbols->code, &symbols->feedback);
}

static pconv_error *create(const pconv_options *options, pconv_cache *cache, struct subject subject,
                           pconv_symbols **symbols)
{
    pconv_symbols *made = calloc(1, sizeof *made);
    TRY_ALLOC(made);
    pconv_error *error = build(made, options_or_defaults(options), cache, subject);
    if (error)
        pconv_symbols_free(made);
    else
        *symbols = made;
    return error;
}

pconv_error *pconv_symbols_open_elf(const pconv_options *options, pconv_cache *cache,
                                    const char *path, pconv_symbols **symbols)
{
    return create(options, cache, (struct subject){path}, symbols);
}

pconv_error *pconv_symbols_open_build_id(const pconv_options *options, pconv_cache *cache,
                                         const char *build_id, const char *path,
                                         pconv_symbols **symbols)
{
    struct subject subject = {path, build_id_parse(build_id, strlen(build_id))};
    if (!subject.build_id.size)
        return error_new(PCONV_ERROR_USAGE, "'%s' is not a build id, which is pairs of hex digits",
                         build_id);
    return create(options, cache, subject, symbols);
}

static pconv_error *index_given_file(pconv_symbols *symbols)
{
    const char *path = symbols->code.given_file->path;
    const struct symbol_source *source;
    symbols->store.indexes.must_build = true;
    uint32_t part =
        code_map_position(&symbols->code,
                          code_map_find(&symbols->code, symbols->space, 0, 0, &ALWAYS), 0)
            .part;
    pconv_error *error = code_map_source(&symbols->code, part, &source);
    if (!error)
        return source_report_refusal(source, &symbols->feedback);
    pconv_error *named = error_new(pconv_error_get_code(error), "%s: cannot be indexed: %s", path,
                                   pconv_error_get_message(error));
    pconv_error_free(error);
    return named;
}

pconv_error *pconv_symbols_write_index(pconv_symbols *symbols)
{
    if (!symbols->code.given_file)
        return error_new(PCONV_ERROR_USAGE, "only an ELF file can be indexed");
    if (!symbols->store.indexes.path)
        return error_new(
            PCONV_ERROR_USAGE,
            "an index needs a folder; name one with --cache-dir, and leave out --no-cache");
    forget_answers(symbols);
    code_map_close_sources(&symbols->code);
    pconv_error *error = index_given_file(symbols);
    symbols->store.indexes.must_build = false;
    return error;
}

pconv_error *pconv_symbols_open_process(const pconv_options *options, pconv_cache *cache, int pid,
                                        pconv_symbols **symbols)
{
    return pid > 0 ? create(options, cache, (struct subject){.pid = pid}, symbols)
                   : error_new(PCONV_ERROR_USAGE, "%d is not a pid", pid);
}

pconv_error *pconv_symbols_open(const pconv_options *options, pconv_cache *cache,
                                pconv_symbols **symbols)
{
    return create(options, cache, (struct subject){0}, symbols);
}

const char *pconv_symbols_warning(const pconv_symbols *symbols, size_t index)
{
    return feedback_warning_at(&symbols->feedback, index);
}

void pconv_symbols_set_time(pconv_symbols *symbols, uint64_t time)
{
    symbols->time = time;
    symbols->has_time = true;
}

void pconv_symbols_mark_ambiguous(pconv_symbols *symbols)
{
    symbols->marks_ambiguous = true;
}

pconv_error *pconv_symbols_find_section(pconv_symbols *symbols, const char *name, uint64_t *address)
{
    if (!symbols->code.given_file)
        return error_new(PCONV_ERROR_USAGE, "only an ELF file has sections");
    if (symbols->code.given_file->has_implied_sections)
        return error_new(PCONV_ERROR_INPUT, "%s: there are no section headers",
                         symbols->code.given_file->path);
    VEC_EACH (section, &symbols->code.given_file->sections)
        if (same_text(section->name, name)) {
            *address = section->header.sh_addr - elf_file_base(symbols->code.given_file);
            return NULL;
        }
    return error_new(PCONV_ERROR_INPUT, "%s: there is no section %s",
                     symbols->code.given_file->path, name);
}
