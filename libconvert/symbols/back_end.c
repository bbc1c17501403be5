#include "symbols/back_end.h"

#include "io/file.h"
#include "symbols/dwarf/chains.h"
#include "symbols/elf/binary.h"
#include "symbols/elf/locate.h"
#include "symbols/index/chain_table.h"
#include "symbols/jit/spelling.h"

static pconv_error *look_up_single_name(const struct symbol_source *source,
                                        const uint64_t *addresses, size_t count,
                                        struct answers *answers)
{
    (void)addresses;
    for (size_t i = 0; i < count; i++)
        TRY(answers_add_name(answers, source->only_name, NAME_VERBATIM));
    return NULL;
}

const struct back_end single_name_back_end = {.look_up = look_up_single_name};

/* A source with no symbols is one whose single name is NULL. */
const struct back_end no_back_end = {.look_up = look_up_single_name};

struct look_up {
    const struct symbol_source *source;
    struct answers *answers;
};

/* DWARF names the inlined functions. The outermost one takes its name from the symbol table. */
static pconv_error *answer(void *context, uint64_t address, struct source_frame *chain,
                           size_t depth)
{
    const struct look_up *look_up = context;
    const struct symbol_source *source = look_up->source;
    const struct symbol *stub = symbol_table_find(source_stubs(source), address);
    if (stub)
        return answers_add_name(look_up->answers, stub->name, stub->style);
    const struct symbol *symbol = symbol_table_find(source_symbols(source), address);
    struct source_frame *holder = &chain[depth - 1];
    if (symbol && (symbol->group == source->group || source->group == NO_ID) &&
        !(symbol->open_ended && holder->name)) {
        holder->name = symbol->name;
        holder->style = symbol->style;
    }
    return answers_add(look_up->answers, chain, depth);
}

static pconv_error *look_up_symbols(const struct symbol_source *source, const uint64_t *addresses,
                                    size_t count, struct answers *answers)
{
    for (size_t i = 0; i < count; i++)
        TRY(answer(&(struct look_up){source, answers}, addresses[i], &(struct source_frame){0}, 1));
    return NULL;
}

static pconv_error *enumerate_array(const struct symbol_source *source,
                                    const struct symbol *symbols, size_t count,
                                    struct enumeration *enumeration)
{
    VEC_EACH (placement, &source->placements)
        for (size_t i = 0; i < count && !enumeration->is_over; i++) {
            const struct symbol *symbol = &symbols[i];
            struct listed_symbol listed = {
                .start = symbol->start - placement->address + placement->offset,
                .size = symbol->end == UINT64_MAX ? 0 : symbol->end - symbol->start,
                .frame = {.name = symbol->name, .style = symbol->style}};
            if (symbol->start >= placement->address && listed.start < placement->end)
                TRY(enumeration->receive(enumeration->context, &listed));
        }
    return NULL;
}

static pconv_error *enumerate_symbols(const struct symbol_source *source,
                                      struct enumeration *enumeration)
{
    SCOPED(symbol_table_deinit) struct symbol_table all = {0};
    if (enumeration->wants_all_names)
        TRY(binary_load_all_names(source, &all));
    const struct symbol_table *table = all.symbols.count ? &all : source_symbols(source);
    TRY(enumerate_array(source, table->symbols.items, table->symbols.count, enumeration));
    return enumerate_array(source, table->aliases.items,
                           enumeration->wants_all_names ? table->aliases.count : 0, enumeration);
}

static pconv_error *read_binary(const struct symbol_source *source, uint64_t address, size_t size,
                                struct code_window *window)
{
    if (!window->binary)
        TRY(binary_reopen(source, &window->binary));
    if (!window->binary)
        return NULL;
    TRY(elf_file_load_at(window->binary, address, &window->bytes, &size));
    window->size = size;
    return NULL;
}

const struct back_end symbol_table_back_end = {look_up_symbols, enumerate_symbols, read_binary};

static pconv_error *look_up_dwarf(const struct symbol_source *source, const uint64_t *addresses,
                                  size_t count, struct answers *answers)
{
    struct chain_request request = {locate_split_dwarf(source), answer,
                                    &(struct look_up){source, answers}, &answers->missing_split};
    return dwarf_find_chains(source->dwarf, addresses, count, &request);
}

const struct back_end dwarf_back_end = {look_up_dwarf, enumerate_symbols, read_binary};

static pconv_error *look_up_indexed(const struct symbol_source *source, const uint64_t *addresses,
                                    size_t count, struct answers *answers)
{
    return chain_table_find(source->chains, addresses, count, answer,
                            &(struct look_up){source, answers});
}

const struct back_end indexed_back_end = {look_up_indexed, enumerate_symbols, read_binary};

/* Go's table leaves out the C code that is linked in, which the symbol table may name. */
static pconv_error *look_up_go(const struct symbol_source *source, const uint64_t *addresses,
                               size_t count, struct answers *answers)
{
    for (size_t i = 0; i < count; i++) {
        struct source_frame chain[GO_DEEPEST_CHAIN];
        size_t depth = go_table_find_chain(source->go, addresses[i], chain);
        TRY(depth ? answers_add(answers, chain, depth)
                  : look_up_symbols(source, &addresses[i], 1, answers));
    }
    return NULL;
}

static struct extent go_function_at(const struct symbol_source *source, uint64_t address)
{
    return go_table_function_at(source->go, address);
}

const struct back_end go_back_end = {look_up_go, enumerate_symbols, read_binary, go_function_at};

static pconv_error *look_up_generated(const struct symbol_source *source, const uint64_t *offsets,
                                      size_t count, struct answers *answers)
{
    struct source_frame function = {0};
    for (size_t i = 0; i < count; i++) {
        const struct jit_code *code = &source->jit->codes.items[offsets[i] >> 32];
        if (!i || offsets[i] >> 32 != offsets[i - 1] >> 32)
            TRY(jit_describe(code, answers->options->no_demangle, &answers->arena, &function));
        struct source_frame frame = function;
        jit_place_frame(code, (uint32_t)offsets[i] + jit_table_line_bias(source->jit), &frame);
        TRY(answers_add(answers, &frame, 1));
    }
    return NULL;
}

static pconv_error *enumerate_generated(const struct symbol_source *source,
                                        struct enumeration *enumeration)
{
    const struct jit_table *table = source->jit;
    for (uint32_t id = 0; id < table->codes.count && !enumeration->is_over; id++) {
        const struct jit_code *code = &table->codes.items[id];
        if (enumeration->time != JIT_LATEST &&
            jit_ranges_find(&table->ranges, code->start, enumeration->time, &ALWAYS) != id)
            continue;
        struct listed_symbol listed = {
            .start = code->start, .size = code->size, .time = code->time};
        TRY(jit_describe(code, enumeration->as_written, enumeration->arena, &listed.frame));
        if (!listed.frame.line)
            jit_place_frame(code, jit_table_line_bias(table), &listed.frame);
        TRY(enumeration->receive(enumeration->context, &listed));
    }
    return NULL;
}

static pconv_error *read_generated(const struct symbol_source *source, uint64_t offset, size_t size,
                                   struct code_window *window)
{
    const struct jit_code *code = &source->jit->codes.items[offset >> 32];
    uint32_t into = (uint32_t)offset;
    if (!code->bytes_at || into >= code->size)
        return NULL;
    size = MIN(size, code->size - into);
    AUTO_CLOSE int fd = -1;
    TRY(jit_source_reopen(source->jit_file, &fd));
    TRY_ALLOC(window->bytes = malloc(size + 1));
    TRY(file_read_at(fd, source->file.data, code->bytes_at + into, window->bytes, size));
    window->size = size;
    return NULL;
}

static struct extent generated_function_at(const struct symbol_source *source, uint64_t offset)
{
    return (struct extent){offset >> 32 << 32, source->jit->codes.items[offset >> 32].size};
}

const struct back_end jit_back_end = {look_up_generated, enumerate_generated, read_generated,
                                      generated_function_at};
