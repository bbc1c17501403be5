#include "symbols/source.h"

#include "symbols/dwarf/chains.h"
#include "symbols/elf/binary.h"
#include "symbols/elf/locate.h"
#include "symbols/jit/spelling.h"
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

void source_explain(struct symbol_source *source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!source->reason.size)
        text_vformat(&source->reason, format, arguments);
    va_end(arguments);
}

void source_refuse(struct symbol_source *source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!source->warning.size) {
        text_vformat(&source->warning, format, arguments);
        source->reason.size = 0;
        text_add(&source->reason, text_string(&source->warning));
    }
    va_end(arguments);
}

void source_forgive(struct symbol_source *source)
{
    source->reason.size = source->warning.size = 0;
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
        source->kind = "ksymbol";
        source->only_name = file->symbol;
        source->verified = true;
        break;
    case CODE_ANONYMOUS:
        source_explain(source, "generated code that %s",
                       locator->options->no_jit ? "--no-jit leaves unnamed"
                                                : "no perf map or jitdump lists");
        break;
    case CODE_OPAQUE:
        source_explain(source, "there are no symbols for this kind of code");
        break;
    }
    return NULL;
}

pconv_error *source_open(struct symbol_source *source, const struct locator *locator,
                         const struct mapped_file *file)
{
    *source = (struct symbol_source){.build_id = file->build_id};
    if (locator->options->no_symbolize)
        source_explain(source, "not looked up, as --no-symbolize asks");
    else
        TRY(source_absorb(source, open_by_kind(source, locator, file)));
    TRY(text_error(&source->file));
    TRY(text_error(&source->reason));
    TRY(text_error(&source->warning));
    return vec_sort_by_key(&source->placements);
}

pconv_error *source_open_jit(struct symbol_source *source, const struct jit_source *jit)
{
    *source = (struct symbol_source){.kind = jit->table->is_dump ? "jitdump" : "perf-map",
                                     .verified = jit->is_timed,
                                     .jit = jit->table};
    text_add(&source->file, jit->found_at);
    return text_error(&source->file);
}

void source_close(struct symbol_source *source)
{
    VEC_EACH (entry, &source->held)
        cache_release(*entry);
    free(source->held.items);
    free(source->placements.items);
    free(source->file.data);
    free(source->binary_path.data);
    free(source->reason.data);
    free(source->warning.data);
    *source = (struct symbol_source){0};
}

struct look_up {
    const struct symbol_source *source;
    struct answers *answers;
};

/* The function that holds the code takes its public name from the symbol table. */
static pconv_error *answer(void *context, uint64_t address, struct source_frame *chain,
                           size_t depth)
{
    const struct look_up *look_up = context;
    const struct symbol_source *source = look_up->source;
    const struct symbol *symbol =
        source->symbols ? symbol_table_find(source->symbols, address) : NULL;
    const struct symbol *stub = source->stubs ? symbol_table_find(source->stubs, address) : NULL;
    if (stub)
        return answers_add_name(look_up->answers, stub->name, stub->style);
    struct source_frame *holder = &chain[depth - 1];
    if (symbol && (symbol->group == source->group || source->group == NO_ID) &&
        !(symbol->open_ended && holder->name)) {
        holder->name = symbol->name;
        holder->style = symbol->style;
    }
    return answers_add(look_up->answers, chain, depth);
}

static pconv_error *look_up_addresses(struct look_up *look_up, const uint64_t *addresses,
                                      size_t count)
{
    const struct symbol_source *source = look_up->source;
    if (source->dwarf)
        return dwarf_find_chains(source->dwarf, addresses, count,
                                 &(struct chain_request){locate_split_dwarf(source), answer,
                                                         look_up,
                                                         &look_up->answers->missing_split});
    for (size_t i = 0; i < count; i++) {
        struct source_frame chain[GO_DEEPEST_CHAIN];
        size_t depth = source->go ? go_table_find_chain(source->go, addresses[i], chain) : 0;
        TRY(depth ? answers_add(look_up->answers, chain, depth)
                  : answer(look_up, addresses[i], &(struct source_frame){0}, 1));
    }
    return NULL;
}

pconv_error *source_report_refusal(const struct symbol_source *source, struct feedback *feedback)
{
    if (!source->warning.size)
        return NULL;
    return feedback_warn(feedback, "%.*s", (int)source->warning.size, source->warning.data);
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

static pconv_error *look_up_generated(const struct jit_table *table, const uint64_t *offsets,
                                      size_t count, struct answers *answers)
{
    struct source_frame function = {0};
    for (size_t i = 0; i < count; i++) {
        const struct jit_code *code = &table->codes.items[offsets[i] >> 32];
        if (!i || offsets[i] >> 32 != offsets[i - 1] >> 32)
            TRY(jit_describe(code, answers->options->no_demangle, &answers->arena, &function));
        struct source_frame frame = function;
        jit_place_frame(code, (uint32_t)offsets[i] + jit_table_line_bias(table), &frame);
        TRY(answers_add(answers, &frame, 1));
    }
    return NULL;
}

pconv_error *source_look_up(const struct symbol_source *source, const uint64_t *offsets,
                            size_t count, struct answers *answers)
{
    if (source->jit)
        return look_up_generated(source->jit, offsets, count, answers);
    struct look_up look_up = {source, answers};
    AUTO_FREE uint64_t *addresses = calloc(count + 1, sizeof *addresses);
    TRY_ALLOC(addresses);
    size_t next = 0;
    VEC_EACH (placement, &source->placements) {
        for (; next < count && offsets[next] < placement->offset; next++)
            TRY(answers_add(answers, NULL, 0));
        size_t placed = 0;
        for (; next < count && offsets[next] < placement->end; next++)
            addresses[placed++] = offsets[next] - placement->offset + placement->address;
        TRY(look_up_addresses(&look_up, addresses, placed));
    }
    for (; next < count; next++)
        TRY(answers_add_name(answers, source->only_name, NAME_VERBATIM));
    return NULL;
}
