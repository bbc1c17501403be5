#include "convert/lookup/space.h"

#include "io/file.h"
#include "process/maps.h"
#include "model/profile.h"
#include "symbols/elf/binary.h"
#include "symbols/kernel/kernel.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

void pconv_symbols_free(pconv_symbols *symbols)
{
    if (!symbols)
        return;
    forget_answers(symbols);
    free(symbols->answers.items);
    free(symbols->slices.items);
    VEC_EACH (part, &symbols->parts)
        source_close(&part->source);
    free(symbols->parts.items);
    elf_file_close(&symbols->elf);
    jit_index_deinit(&symbols->jit);
    history_deinit(&symbols->history);
    feedback_deinit(&symbols->feedback);
    symbol_store_close(&symbols->store);
    free(symbols);
}

/* Maps an ELF file's code where it was linked to be. */
static pconv_error *map_elf(pconv_symbols *symbols, const char *path)
{
    TRY(elf_file_open(path, &symbols->elf));
    if (!symbols->elf && errno == ENOEXEC)
        return error_new(PCONV_ERROR_INPUT, "%s: not an ELF file", path);
    if (!symbols->elf)
        return error_from_errno("%s: cannot open", path);
    if (symbols->elf->header.e_type == ET_REL)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: an object file has no addresses until it is linked", path);
    struct map_record all = {.pid = ANY_PID, .size = UINT64_MAX, .path = "/"};
    return history_map(&symbols->history, &all);
}

static pconv_error *map_process(pconv_symbols *symbols, int pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/maps", pid);
    if (access(path, F_OK) != 0)
        return error_new(PCONV_ERROR_INPUT, "there is no process %d", pid);
    host_describe_live(&symbols->origin);
    struct stat status;
    symbols->origin.owner = stat(path, &status) == 0 ? status.st_uid : 0;
    return maps_load(&symbols->history, (struct file_of_pid){pid, path}, &symbols->feedback);
}

static pconv_error *map_options(pconv_symbols *symbols)
{
    const pconv_options *options = symbols->locator.options;
    if (options->maps.count > 1)
        return error_new(PCONV_ERROR_USAGE,
                         "addresses can be looked up in only one --maps at a time");
    if (options->maps.count) {
        struct file_of_pid maps = file_of_pid_parse(options->maps.items[0]);
        struct stat status;
        if (stat(maps.path, &status) == 0 && status.st_size)
            symbols->origin.written = nanoseconds_of(status.st_mtim);
        return maps_load(&symbols->history, maps, &symbols->feedback);
    }
    if (options->jitdumps.count || options->perf_maps.count || options->kallsyms)
        return history_add_process(&symbols->history, ANY_PID);
    if (options->vdso || options->vmlinux)
        return map_elf(symbols, options->vdso ? options->vdso : options->vmlinux);
    return error_new(PCONV_ERROR_USAGE, "no source of symbols was given");
}

static pconv_error *add_parts(pconv_symbols *symbols)
{
    VEC_EACH (file, &symbols->history.files.files) {
        enum frame_kind kind = file->kind == CODE_KERNEL      ? FRAME_KERNEL
                               : file->kind == CODE_ANONYMOUS ? FRAME_JIT
                                                              : FRAME_NATIVE;
        TRY(vec_push(&symbols->parts, (struct part){.file = file, .kind = frame_kind_name(kind)}));
    }
    VEC_EACH (source, &symbols->jit.sources)
        TRY(vec_push(&symbols->parts,
                     (struct part){.jit = source, .kind = frame_kind_name(FRAME_JIT)}));
    return NULL;
}

static pconv_error *build(pconv_symbols *symbols, const pconv_options *options, pconv_cache *cache,
                          const char *elf, int pid)
{
    symbols->time = JIT_LATEST;
    symbols->origin.clock = CLOCK_OF_EACH_JIT;
    symbols->origin.lacks_kernel_map = true;
    symbols->locator =
        (struct locator){settings_or_defaults(options), &symbols->store, &symbols->origin};
    symbols->feedback.strict = symbols->locator.options->strict;
    host_init(&symbols->locator.host);
    TRY(symbol_store_open(&symbols->store, symbols->locator.options, cache));
    TRY(elf ? map_elf(symbols, elf) : pid ? map_process(symbols, pid) : map_options(symbols));
    TRY(history_seal(&symbols->history));
    symbols->space = (uint32_t)symbols->history.spaces.count - 1;
    symbols->locator.kernel = file_table_kernel(&symbols->history.files);
    TRY(jit_index_open(&symbols->jit, &symbols->history, &symbols->locator, &symbols->feedback));
    return add_parts(symbols);
}

static pconv_error *create(const pconv_options *options, pconv_cache *cache, const char *elf,
                           int pid, pconv_symbols **symbols)
{
    pconv_symbols *made = calloc(1, sizeof *made);
    TRY_ALLOC(made);
    pconv_error *error = build(made, options, cache, elf, pid);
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

static pconv_error *open_named_elf(pconv_symbols *symbols, struct symbol_source *source)
{
    AUTO_FREE char *real = realpath(symbols->elf->path, NULL);
    TRY(source_place_at(source, 0));
    return binary_load_symbols(source, &symbols->locator, real ? real : symbols->elf->path,
                               symbols->elf);
}

pconv_error *part_open(pconv_symbols *symbols, struct part *part)
{
    if (part->is_open)
        return NULL;
    struct symbol_source *source = &part->source;
    source_close(source);
    if (part->jit)
        TRY(source_open_jit(source, part->jit));
    else if (symbols->elf && part->file->kind == CODE_ELF)
        TRY(open_named_elf(symbols, source));
    else
        TRY(source_open(source, &symbols->locator, part->file));
    part->build_id = build_id_text(&source->build_id);
    part->is_open = true;
    return source->warning.size
               ? feedback_warn(&symbols->feedback, "%s", text_string(&source->warning))
               : NULL;
}

const char *pconv_symbols_warning(const pconv_symbols *symbols, size_t index)
{
    const struct string_pool *warnings = &symbols->feedback.warnings;
    return index < pool_count(warnings) - 1 ? pool_text(warnings, (uint32_t)index + 1) : NULL;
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
    if (!symbols->elf)
        return error_new(PCONV_ERROR_USAGE, "only an ELF file has sections");
    if (symbols->elf->has_implied_sections)
        return error_new(PCONV_ERROR_INPUT, "%s: there are no section headers", symbols->elf->path);
    VEC_EACH (section, &symbols->elf->sections)
        if (same_text(section->name, name)) {
            *address = section->header.sh_addr;
            return NULL;
        }
    return error_new(PCONV_ERROR_INPUT, "%s: there is no section %s", symbols->elf->path, name);
}
