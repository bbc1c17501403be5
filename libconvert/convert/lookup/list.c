/* Listing the symbols, and writing them or their code to a file. */
#include "convert/lookup/space.h"
#include "convert/overlap.h"
#include "io/file.h"
#include "io/output.h"
#include "symbols/jit/spelling.h"

#include <inttypes.h>
#include <unistd.h>

struct listing {
    pconv_symbols *symbols;
    pconv_symbol_fn *callback;
    void *context;
    bool jit_as_written, is_over;
    struct answers spelled;
};

static void listing_deinit(struct listing *listing)
{
    answers_deinit(&listing->spelled);
}

static pconv_error *deliver(struct listing *listing, pconv_symbol symbol,
                            const struct source_frame *frame)
{
    const size_t most_kept = 4096;
    struct answers *spelled = &listing->spelled;
    size_t before = spelled->lines.count;
    TRY(answers_add(spelled, frame, 1));
    if (spelled->lines.count > before && !listing->is_over) {
        symbol.name = spelled->functions.items[vec_last(&spelled->lines)->function].name;
        symbol.file = frame->file;
        symbol.line = frame->line;
        listing->is_over = !listing->callback(listing->context, &symbol);
    }
    if (spelled->lines.count > most_kept)
        answers_deinit(spelled);
    return NULL;
}

static pconv_error *list_generated(struct listing *listing, uint32_t source)
{
    const pconv_symbols *symbols = listing->symbols;
    const struct jit_table *table = symbols->code.jit.sources.items[source].table;
    bool as_written = listing->jit_as_written || symbols->options->symbols.no_demangle;
    for (uint32_t id = 0; id < table->codes.count && !listing->is_over; id++) {
        const struct jit_code *code = &table->codes.items[id];
        struct validity ignored = ALWAYS;
        if (symbols->time != JIT_LATEST &&
            jit_ranges_find(&table->ranges, code->start, symbols->time, &ignored) != id)
            continue;
        struct source_frame frame;
        TRY(jit_describe(code, as_written, &listing->spelled.arena, &frame));
        if (!frame.line)
            jit_place_frame(code, jit_table_line_bias(table), &frame);
        TRY(deliver(listing, (pconv_symbol){code->start, code->size, code->time}, &frame));
    }
    return NULL;
}

static pconv_error *list_region(struct listing *listing, const struct region *region)
{
    const struct symbol_source *source;
    TRY(code_map_source(&listing->symbols->code, region->file, &source));
    TRY(source_report_refusal(source, &listing->symbols->feedback));
    if (!source->symbols)
        return NULL;
    VEC_EACH (placement, &source->placements)
        VEC_EACH (symbol, &source->symbols->symbols) {
            uint64_t offset = symbol->start - placement->address + placement->offset;
            if (symbol->start < placement->address || offset >= placement->end ||
                offset - region->offset >= region->end - region->start)
                continue;
            uint64_t size = symbol->end == UINT64_MAX ? 0 : symbol->end - symbol->start;
            TRY(deliver(listing, (pconv_symbol){offset - region->offset + region->start, size},
                        &(struct source_frame){.name = symbol->name, .style = symbol->style}));
        }
    return NULL;
}

static pconv_error *list(pconv_symbols *symbols, pconv_symbol_fn *callback, void *context,
                         bool jit_as_written)
{
    SCOPED(listing_deinit)
    struct listing listing = {symbols, callback, context, jit_as_written,
                              .spelled.options = &symbols->options->symbols};
    VEC_EACH (region, &symbols->code.history.regions)
        if (region->space != KERNEL_SPACE || symbols->options->symbols.kallsyms)
            TRY(list_region(&listing, region));
    for (uint32_t source = 0; source < symbols->code.jit.sources.count; source++)
        TRY(list_generated(&listing, source));
    return NULL;
}

pconv_error *pconv_symbols_list(pconv_symbols *symbols, pconv_symbol_fn *callback, void *context)
{
    return list(symbols, callback, context, false);
}

static pconv_error *write_whole(const pconv_symbols *symbols, const char *path,
                                const struct text *content, bool is_binary)
{
    SCOPED(output_close) struct output output = {0};
    TRY(text_error(content));
    TRY(refuse_overlap(path, symbols->options, NULL,
                       symbols->code.given_file ? symbols->code.given_file->path : NULL));
    TRY(refuse_replacing(path, ROLE_SYMBOLS, symbols->options));
    TRY(output_open(&output, path));
    if (is_binary && isatty(output.fd))
        return error_new(PCONV_ERROR_USAGE,
                         "machine code is binary and will not be written to a terminal");
    TRY(file_write(output.fd, output.name, content->data, content->size));
    return output_publish(&output);
}

static bool add_map_line(void *lines, const pconv_symbol *symbol)
{
    struct text *text = lines;
    AUTO_FREE struct text name = {0};
    text_add_printable(&name, symbol->name);
    perf_map_add_line(text, symbol->address, symbol->size, text_string(&name));
    text->failed |= name.failed;
    return true;
}

pconv_error *pconv_symbols_write_perf_map(pconv_symbols *symbols, const char *path)
{
    AUTO_FREE struct text lines = {0};
    TRY(list(symbols, add_map_line, &lines, true));
    return write_whole(symbols, path, &lines, false);
}

pconv_error *pconv_symbols_write_code(pconv_symbols *symbols, uint64_t address, const char *path)
{
    struct validity ignored = ALWAYS;
    struct jit_hit hit =
        jit_index_find(&symbols->code.jit, symbols->space, address, symbols->time, &ignored);
    const struct jit_code *code =
        hit.source == NO_ID ? NULL : jit_index_code(&symbols->code.jit, hit);
    if (!code || !code->bytes_at)
        return error_new(PCONV_ERROR_INPUT,
                         "no jitdump holds machine code for the address %#" PRIx64, address);
    const char *dump = symbols->code.jit.sources.items[hit.source].found_at;
    struct stat status;
    AUTO_CLOSE int fd = file_open_regular(dump, &status);
    if (fd < 0)
        return error_from_errno("%s: cannot open", dump);
    AUTO_FREE struct text bytes = {0};
    TRY_ALLOC(text_room(&bytes, code->size));
    bytes.size = code->size;
    TRY(file_read_at(fd, dump, code->bytes_at, bytes.data, bytes.size));
    return write_whole(symbols, path, &bytes, true);
}
