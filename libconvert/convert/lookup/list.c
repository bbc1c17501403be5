/* Listing the symbols, and writing them or their code to a file. */
#include "convert/lookup/space.h"
#include "convert/overlap.h"
#include "io/file.h"
#include "io/output.h"

#include <inttypes.h>
#include <unistd.h>

/* Passes on the symbols of one mapping, at the addresses where they lie. */
struct placing {
    const struct region *region; /* NULL for generated code, which is listed by address already */
    struct enumeration *outer, own;
};

static pconv_error *place(void *context, const struct listed_symbol *listed)
{
    struct placing *placing = context;
    const struct region *region = placing->region;
    struct listed_symbol placed = *listed;
    if (region && listed->start - region->offset >= region->end - region->start)
        return NULL;
    if (region)
        placed.start += region->start - region->offset;
    TRY(placing->outer->receive(placing->outer->context, &placed));
    placing->own.is_over = placing->outer->is_over;
    return NULL;
}

static pconv_error *enumerate_part(pconv_symbols *symbols, uint32_t part,
                                   const struct region *region, struct enumeration *enumeration)
{
    const struct symbol_source *source;
    TRY(code_map_source(&symbols->code, part, &source));
    TRY(source_report_refusal(source, &symbols->feedback));
    struct placing placing = {region, enumeration, *enumeration};
    placing.own.receive = place;
    placing.own.context = &placing;
    placing.own.time = symbols->time;
    return source_enumerate(source, &placing.own);
}

pconv_error *enumerate_space(pconv_symbols *symbols, struct enumeration *enumeration)
{
    const struct code_map *map = &symbols->code;
    VEC_EACH (region, &map->history.regions)
        if (region->space != KERNEL_SPACE || symbols->options->symbols.kallsyms)
            TRY(enumerate_part(symbols, region->file, region, enumeration));
    for (uint32_t part = code_map_file_count(map); part < code_map_part_count(map); part++)
        TRY(enumerate_part(symbols, part, NULL, enumeration));
    return NULL;
}

struct listing {
    pconv_symbol_fn *callback;
    void *context;
    struct enumeration enumeration;
    struct answers spelled;
};

static void listing_deinit(struct listing *listing)
{
    answers_deinit(&listing->spelled);
}

static pconv_error *deliver(void *context, const struct listed_symbol *listed)
{
    const size_t most_kept = 4096;
    struct listing *listing = context;
    pconv_symbol symbol = {listed->start, listed->size, listed->time, .file = listed->frame.file,
                           .line = listed->frame.line};
    struct answers *spelled = &listing->spelled;
    size_t before = spelled->lines.count;
    TRY(answers_add(spelled, &listed->frame, 1));
    if (spelled->lines.count > before) {
        symbol.name = spelled->functions.items[vec_last(&spelled->lines)->function].name;
        listing->enumeration.is_over = !listing->callback(listing->context, &symbol);
    }
    if (spelled->lines.count > most_kept)
        answers_deinit(spelled);
    return NULL;
}

static pconv_error *list(pconv_symbols *symbols, pconv_symbol_fn *callback, void *context,
                         bool jit_as_written)
{
    const struct symbol_options *options = &symbols->options->symbols;
    SCOPED(listing_deinit) struct listing listing = {callback, context, .spelled.options = options};
    listing.enumeration = (struct enumeration){deliver, &listing,
                                               .as_written = jit_as_written || options->no_demangle,
                                               .arena = &listing.spelled.arena};
    return enumerate_space(symbols, &listing.enumeration);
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
    struct code_map *map = &symbols->code;
    struct found_code code = code_map_find(map, symbols->space, address, symbols->time, &ALWAYS);
    SCOPED(code_window_deinit) struct code_window window = {0};
    if (code.generated.source != NO_ID) {
        struct position start =
            code_map_position(map, code, jit_index_code(&map->jit, code.generated)->start);
        const struct symbol_source *source;
        TRY(code_map_source(map, start.part, &source));
        TRY(source_read_code(source, start.offset, SIZE_MAX, &window));
    }
    if (!window.size)
        return error_new(PCONV_ERROR_INPUT,
                         "no jitdump holds machine code for the address %#" PRIx64, address);
    return write_whole(symbols, path, &(struct text){window.bytes, window.size}, true);
}
