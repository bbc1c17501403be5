/*
 * Finds symbols by name, and variables by address. Naming frames needs neither, so the catalogue of
 * all names is made only when one of these is first asked.
 */
#include "symbols/names.h"
#include "base/sort.h"
#include "convert/lookup/space.h"

struct catalogued {
    uint64_t address, size;
    const char *name; /* as the symbol table has it */
    enum name_style style;
};

struct catalogue {
    VEC(struct catalogued) symbols; /* by address, with the preferred name of each first */
    struct range_map at;
    struct arena names;
    struct string_pool texts;
    VEC(uint64_t) spellings; /* sorted; each is a text's number, and below it a symbol's */
    bool has_raw_names, has_demangled_names;
};

void catalogue_destroy(struct catalogue *catalogue)
{
    if (!catalogue)
        return;
    free(catalogue->symbols.items);
    range_map_deinit(&catalogue->at);
    arena_deinit(&catalogue->names);
    pool_deinit(&catalogue->texts);
    free(catalogue->spellings.items);
    free(catalogue);
}

static pconv_error *add_symbol(void *context, const struct listed_symbol *listed)
{
    struct catalogue *catalogue = context;
    const char *name = listed->frame.name ? listed->frame.name : "";
    TRY_ALLOC(name = arena_copy(&catalogue->names, name, strlen(name)));
    return vec_push(&catalogue->symbols,
                    (struct catalogued){listed->start, listed->size, name, listed->frame.style});
}

static pconv_error *fill(pconv_symbols *symbols, struct catalogue *catalogue)
{
    TRY(enumerate_space(symbols,
                        &(struct enumeration){add_symbol, catalogue, .wants_all_names = true,
                                              .arena = &catalogue->names}));
    TRY(vec_sort_by_key(&catalogue->symbols));
    for (uint32_t id = 0; id < catalogue->symbols.count; id++) {
        const struct catalogued *symbol = &catalogue->symbols.items[id];
        TRY(range_map_add(&catalogue->at, symbol->address,
                          saturating_add(symbol->address, symbol->size), id));
    }
    return range_map_seal(&catalogue->at);
}

static pconv_error *open_catalogue(pconv_symbols *symbols)
{
    if (symbols->catalogue)
        return NULL;
    struct catalogue *catalogue = calloc(1, sizeof *catalogue);
    TRY_ALLOC(catalogue);
    pconv_error *error = fill(symbols, catalogue);
    if (error)
        catalogue_destroy(catalogue);
    else
        symbols->catalogue = catalogue;
    return error;
}

static pconv_error *add_spelling(struct catalogue *catalogue, const char *text, size_t length,
                                 uint32_t symbol)
{
    uint32_t id;
    TRY(pool_intern_bytes(&catalogue->texts, text, length, &id));
    return vec_push(&catalogue->spellings, (uint64_t)id << 32 | symbol);
}

/* The length of a demangled name without its parameters and what follows them. */
static size_t length_before_parameters(const char *name)
{
    const char *at = strrchr(name, ')');
    if (!at || strchr(at, ':'))
        return strlen(name);
    for (size_t open = 1; open && at > name;) {
        at--;
        open += (*at == ')') - (*at == '(');
    }
    return (size_t)(at - name);
}

static pconv_error *add_spellings(struct catalogue *catalogue, bool demangles)
{
    AUTO_FREE struct text readable = {0};
    for (uint32_t id = 0; id < catalogue->symbols.count; id++) {
        const char *name = catalogue->symbols.items[id].name;
        if (!demangles) {
            bool has_version = catalogue->symbols.items[id].style == NAME_LINKER;
            TRY(add_spelling(catalogue, name, strcspn(name, has_version ? "@" : ""), id));
        } else if (name_looks_mangled(name) && !strstr(name, ".cold")) {
            readable.size = 0;
            name_add_readable(&readable, name);
            const char *text = text_string(&readable);
            TRY(text_error(&readable));
            TRY(add_spelling(catalogue, text, readable.size, id));
            TRY(add_spelling(catalogue, text, length_before_parameters(text), id));
        }
    }
    return vec_sort_by_key(&catalogue->spellings);
}

/* A kernel counts a function's size up to the next symbol, so with its padding. */
static bool may_have_size(const struct catalogue *catalogue, const struct catalogued *symbol,
                          uint64_t size)
{
    size_t next = vec_count_up_to(&catalogue->symbols, symbol->address);
    return size >= symbol->size &&
           (next == catalogue->symbols.count ||
            size <= catalogue->symbols.items[next].address - symbol->address);
}

static pconv_error *deliver(const pconv_symbols *symbols, const struct catalogued *symbol,
                            pconv_symbol_fn *callback, void *context, bool *wants_more)
{
    SCOPED(answers_deinit) struct answers spelled = {&symbols->options->symbols};
    TRY(answers_add_name(&spelled, symbol->name, symbol->style));
    if (spelled.functions.count)
        *wants_more = callback(context, &(pconv_symbol){symbol->address, symbol->size,
                                                        .name = spelled.functions.items->name});
    return NULL;
}

pconv_error *pconv_symbols_find_name(pconv_symbols *symbols, const char *name, uint64_t size,
                                     pconv_symbol_fn *callback, void *context)
{
    TRY(open_catalogue(symbols));
    struct catalogue *catalogue = symbols->catalogue;
    if (!catalogue->has_raw_names)
        TRY(add_spellings(catalogue, false));
    catalogue->has_raw_names = true;
    /* Demangling every name is slow, so it waits until a name is not found without. */
    uint64_t text = pool_find(&catalogue->texts, name);
    if (text == NO_ID && !catalogue->has_demangled_names) {
        TRY(add_spellings(catalogue, true));
        catalogue->has_demangled_names = true;
        text = pool_find(&catalogue->texts, name);
    }

    const uint64_t *spellings = catalogue->spellings.items;
    const struct catalogued *previous = NULL;
    bool wants_more = *name;
    for (size_t i =
             count_below(spellings, catalogue->spellings.count, sizeof *spellings, text << 32);
         wants_more && i < catalogue->spellings.count && spellings[i] >> 32 == text; i++) {
        const struct catalogued *symbol = &catalogue->symbols.items[(uint32_t)spellings[i]];
        if ((previous && previous->address == symbol->address) ||
            (size && !may_have_size(catalogue, symbol, size)))
            continue;
        TRY(deliver(symbols, previous = symbol, callback, context, &wants_more));
    }
    return NULL;
}

pconv_error *pconv_symbols_find_address(pconv_symbols *symbols, uint64_t address,
                                        pconv_symbol_fn *callback, void *context)
{
    TRY(open_catalogue(symbols));
    uint32_t id = range_map_find(&symbols->catalogue->at, address);
    bool wants_more;
    return id == NO_ID ? NULL
                       : deliver(symbols, &symbols->catalogue->symbols.items[id], callback, context,
                                 &wants_more);
}

char *pconv_demangle(const char *name)
{
    struct text text = {0};
    name_add_demangled(&text, name);
    text_string(&text);
    if (!text.failed)
        return text.data;
    free(text.data);
    return NULL;
}
