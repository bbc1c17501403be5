#include "symbols/source.h"

#include "symbols/back_end.h"
#include "symbols/elf/binary.h"
#include "symbols/kernel/kernel.h"
#include "symbols/kernel/vdso.h"

pconv_error *source_hold(struct symbol_source *source, pconv_cache *cache,
                         const struct cache_key *key, const void *context, void **object)
{
    struct cache_entry *entry;
    TRY(vec_reserve(&source->held, 1));
    TRY(cache_get(cache, key, context, &entry, object));
    return vec_push(&source->held, entry);
}

pconv_error *source_place_at(struct symbol_source *source, uint64_t address)
{
    return vec_push(&source->placements, (struct placement){0, UINT64_MAX - address, address});
}

void source_explain(struct symbol_source *source, enum gap_reason reason)
{
    if (!source->reason)
        source->reason = reason;
}

PRINTF_LIKE(3, 0)
static void set_reason(struct symbol_source *source, enum gap_reason reason, const char *format,
                       va_list arguments)
{
    source->reason = reason;
    source->detail.size = 0;
    text_vformat(&source->detail, format, arguments);
    text_string(&source->detail);
}

void source_explain_in_detail(struct symbol_source *source, enum gap_reason reason,
                              const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!source->reason)
        set_reason(source, reason, format, arguments);
    va_end(arguments);
}

void source_refuse(struct symbol_source *source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (source->reason != REASON_REFUSED)
        set_reason(source, REASON_REFUSED, format, arguments);
    va_end(arguments);
}

void source_forgive(struct symbol_source *source)
{
    source->reason = REASON_NONE;
    source->detail.size = 0;
}

pconv_error *source_absorb(struct symbol_source *source, pconv_error *error)
{
    if (!error || error_is_of_machine(error))
        return error;
    source_refuse(source, "%s", pconv_error_get_message(error));
    pconv_error_free(error);
    return NULL;
}

static pconv_error *open_by_kind(struct symbol_source *source, const struct locator *locator,
                                 const struct mapped_file *file)
{
    switch ((enum code_kind)file->kind) {
    case CODE_ELF:
        return binary_open(source, locator, file);
    case CODE_VDSO:
        return vdso_open(source, locator, file);
    case CODE_KERNEL:
        return kernel_open(source, locator, file);
    case CODE_KERNEL_MODULE:
        return kernel_module_open(source, locator, file);
    case CODE_KERNEL_SYMBOL:
        source->kind = SYMBOLS_KSYMBOL;
        source->back_end = &single_name_back_end;
        source->only_name = file->symbol;
        source->verified = true;
        return source_place_at(source, 0);
    case CODE_ANONYMOUS:
        source_explain(source, locator->options->no_jit ? REASON_NO_JIT : REASON_UNLISTED_JIT_CODE);
        break;
    case CODE_OPAQUE:
        source_explain(source, REASON_OPAQUE_CODE);
        break;
    }
    return NULL;
}

pconv_error *source_open(struct symbol_source *source, const struct locator *locator,
                         const struct mapped_file *file)
{
    *source =
        (struct symbol_source){.build_id = file->build_id, .locator = locator, .mapped = file};
    if (locator->options->no_symbolize)
        source_explain(source, REASON_NO_SYMBOLIZE);
    else
        TRY(source_absorb(source, open_by_kind(source, locator, file)));
    TRY(text_error(&source->file));
    TRY(text_error(&source->detail));
    return vec_sort_by_key(&source->placements);
}

pconv_error *source_open_given(struct symbol_source *source, const struct locator *locator,
                               const struct elf_file *file)
{
    AUTO_FREE char *real = realpath(file->path, NULL);
    *source = (struct symbol_source){.given = file};
    TRY(source_place_at(source, elf_file_base(file)));
    return binary_load_symbols(source, locator, real ? real : file->path, file);
}

pconv_error *source_open_jit(struct symbol_source *source, const struct jit_source *jit)
{
    *source =
        (struct symbol_source){.kind = jit->table->is_dump ? SYMBOLS_JITDUMP : SYMBOLS_PERF_MAP,
                               .verified = jit->is_timed,
                               .back_end = &jit_back_end,
                               .jit_file = jit,
                               .jit = jit->table};
    text_add(&source->file, jit->found_at);
    text_string(&source->file);
    TRY(text_error(&source->file));
    return source_place_at(source, 0);
}

void source_close(struct symbol_source *source)
{
    VEC_EACH (entry, &source->held)
        cache_release(*entry);
    free(source->held.items);
    free(source->placements.items);
    free(source->file.data);
    free(source->binary_path.data);
    free(source->detail.data);
    *source = (struct symbol_source){0};
}

pconv_error *source_report_refusal(const struct symbol_source *source, struct feedback *feedback)
{
    if (source->reason != REASON_REFUSED)
        return NULL;
    return feedback_warn(feedback, "%.*s", (int)source->detail.size, source->detail.data);
}

pconv_error *source_report_gaps(const struct symbol_source *source, const struct answers *answers,
                                struct feedback *feedback)
{
    if (!answers->missing_split)
        return NULL;
    return feedback_warn(
        feedback,
        "%s keeps part of its DWARF in %s, which is missing, damaged or from another build, so inlined functions are missing; name the folder of that file, or of a .dwp, with --debug-dir",
        source->file.data, answers->missing_split);
}

static const struct back_end *back_end_of(const struct symbol_source *source)
{
    return source->back_end ? source->back_end : &no_back_end;
}

pconv_error *source_look_up(const struct symbol_source *source, const uint64_t *offsets,
                            size_t count, struct answers *answers)
{
    AUTO_FREE uint64_t *addresses = calloc(count + 1, sizeof *addresses);
    TRY_ALLOC(addresses);
    size_t next = 0;
    VEC_EACH (placement, &source->placements) {
        for (; next < count && offsets[next] < placement->offset; next++)
            TRY(answers_add(answers, NULL, 0));
        size_t placed = 0;
        for (; next < count && offsets[next] < placement->end; next++)
            addresses[placed++] = offsets[next] - placement->offset + placement->address;
        TRY(back_end_of(source)->look_up(source, addresses, placed, answers));
    }
    for (; next < count; next++)
        TRY(answers_add(answers, NULL, 0));
    return NULL;
}

pconv_error *source_enumerate(const struct symbol_source *source, struct enumeration *enumeration)
{
    const struct back_end *back_end = back_end_of(source);
    return back_end->enumerate ? back_end->enumerate(source, enumeration) : NULL;
}

pconv_error *source_read_code(const struct symbol_source *source, uint64_t address, size_t size,
                              struct code_window *window)
{
    const struct back_end *back_end = back_end_of(source);
    free(window->bytes);
    *window = (struct code_window){.start = address, .binary = window->binary};
    return back_end->read_code ? back_end->read_code(source, address, size, window) : NULL;
}

void code_window_deinit(struct code_window *window)
{
    free(window->bytes);
    elf_file_close(&window->binary);
}

struct extent source_function_at(const struct symbol_source *source, uint64_t address)
{
    const struct back_end *back_end = back_end_of(source);
    struct extent extent =
        back_end->function_at ? back_end->function_at(source, address) : (struct extent){0};
    const struct symbol *symbol = symbol_table_find(source_stubs(source), address);
    symbol = symbol ? symbol : symbol_table_find(source_symbols(source), address);
    if (extent.size || !symbol || (symbol->group != source->group && source->group != NO_ID))
        return extent;
    return (struct extent){symbol->start, symbol->end - symbol->start};
}

bool source_address_of(const struct symbol_source *source, uint64_t offset, uint64_t *address)
{
    VEC_EACH (placement, &source->placements) {
        *address = offset - placement->offset + placement->address;
        if (offset >= placement->offset && offset < placement->end)
            return true;
    }
    return false;
}

static const struct symbol_table no_symbols;

const struct symbol_table *source_symbols(const struct symbol_source *source)
{
    return source->symbols ? source->symbols : &no_symbols;
}

const struct symbol_table *source_stubs(const struct symbol_source *source)
{
    return source->stubs ? source->stubs : &no_symbols;
}
