#include "convert/lookup/space.h"

#include "io/file.h"
#include "process/maps.h"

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
    code_map_deinit(&symbols->code);
    feedback_deinit(&symbols->feedback);
    symbol_store_close(&symbols->store);
    free(symbols);
}

/* Maps an ELF file's code where it was linked to be. */
static pconv_error *map_elf(pconv_symbols *symbols, const char *path)
{
    TRY(elf_file_open(path, &symbols->code.given_file));
    if (!symbols->code.given_file && errno == ENOEXEC)
        return error_new(PCONV_ERROR_INPUT, "%s: not an ELF file", path);
    if (!symbols->code.given_file)
        return error_from_errno("%s: cannot open", path);
    if (symbols->code.given_file->header.e_type == ET_REL)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: an object file has no addresses until it is linked", path);
    struct map_record all = {.pid = ANY_PID, .size = UINT64_MAX, .path = "/"};
    return history_map(&symbols->code.history, &all);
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
                          const char *elf, int pid)
{
    symbols->options = options;
    symbols->time = JIT_LATEST;
    symbols->feedback.strict = options->strict;
    code_map_init(&symbols->code, &options->symbols, &symbols->store);
    TRY(symbol_store_open(&symbols->store, &options->symbols, cache));
    if (elf)
        TRY(map_elf(symbols, elf));
    else
        TRY(pid ? map_process(symbols, pid) : map_options(symbols));
    TRY(code_map_seal(&symbols->code));
    symbols->space = (uint32_t)symbols->code.history.spaces.count - 1;
    return code_map_open_jit(&symbols->code, &symbols->feedback);
}

static pconv_error *create(const pconv_options *options, pconv_cache *cache, const char *elf,
                           int pid, pconv_symbols **symbols)
{
    pconv_symbols *made = calloc(1, sizeof *made);
    TRY_ALLOC(made);
    pconv_error *error = build(made, options_or_defaults(options), cache, elf, pid);
    if (error)
        pconv_symbols_free(made);
    else
        *symbols = made;
    return error;
}

pconv_error *pconv_symbols_open_elf(const pconv_options *options, pconv_cache *cache,
                                    const char *path, pconv_symbols **symbols)
{
    return create(options, cache, path, 0, symbols);
}

pconv_error *pconv_symbols_open_process(const pconv_options *options, pconv_cache *cache, int pid,
                                        pconv_symbols **symbols)
{
    return pid > 0 ? create(options, cache, NULL, pid, symbols)
                   : error_new(PCONV_ERROR_USAGE, "%d is not a pid", pid);
}

pconv_error *pconv_symbols_open(const pconv_options *options, pconv_cache *cache,
                                pconv_symbols **symbols)
{
    return create(options, cache, NULL, 0, symbols);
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
            *address = section->header.sh_addr;
            return NULL;
        }
    return error_new(PCONV_ERROR_INPUT, "%s: there is no section %s",
                     symbols->code.given_file->path, name);
}
