/*
 * The addresses arrive sorted, so those of one function are neighbours. For each function, one walk
 * over its tree lists the inlined calls as scopes and notes the innermost scope of each address. An
 * address's chain is then that scope and its parents. The line table gives the innermost frame's
 * line, and each inlined call gives the line in its caller.
 */
#include "symbols/dwarf/chains.h"

/* DW_AT_GNU_discriminator, which older libdw headers lack. */
#define CALL_DISCRIMINATOR 0x2136

/* A function, or a call that was inlined into it. */
struct scope {
    Dwarf_Die die;
    uint32_t parent; /* NO_ID for the function */
    size_t depth;    /* in the walk */
    bool described;
    struct source_frame frame; /* named after the callee, placed at the call */
    const char *home;          /* the file that defines the callee, or NULL */
};

struct search {
    struct dwarf_units *units;
    struct dwarf_reader *reader;
    struct unit *unit;
    struct unit_view view;
    const struct chain_request *request;
    VEC(struct scope) scopes;
    VEC(uint32_t) innermost; /* the scope of each address in the function */
    VEC(struct source_frame) chain;
};

static void search_deinit(struct search *search)
{
    if (search->reader && search->request->forgets_names)
        function_names_deinit(&search->reader->names);
    if (search->reader)
        dwarf_reader_return(search->units, search->reader);
    free(search->scopes.items);
    free(search->innermost.items);
    free(search->chain.items);
}

/* Children are visited after their parents, so the innermost call claims an address last. */
static void claim_addresses(struct search *search, Dwarf_Die *call, const uint64_t *addresses,
                            size_t count)
{
    for (struct die_ranges ranges = die_ranges_of(call, search->view.tree->rules);
         die_ranges_next(&ranges);) {
        size_t i = count_below(addresses, count, sizeof *addresses, ranges.start);
        for (; i < count && addresses[i] < ranges.end; i++)
            search->innermost.items[i] = (uint32_t)search->scopes.count;
    }
}

static pconv_error *find_scopes(struct search *search, Dwarf_Die *function,
                                const uint64_t *addresses, size_t count)
{
    struct die_walk *walk = &search->reader->walk;
    TRY(vec_push(&search->scopes, (struct scope){.die = *function, .parent = NO_ID}));
    TRY(vec_reserve(&search->innermost, count));
    memset(search->innermost.items, 0, count * sizeof *search->innermost.items);
    TRY(die_walk_start(walk, function));
    for (uint32_t parent = 0;;) {
        Dwarf_Die *die;
        TRY(die_walk_next(walk, &die));
        if (!die)
            return NULL;
        while (search->scopes.items[parent].depth >= walk->path.count)
            parent = search->scopes.items[parent].parent;
        int tag = dwarf_tag(die);
        walk->enter = tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
                      tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
        if (tag != DW_TAG_inlined_subroutine)
            continue;
        claim_addresses(search, die, addresses, count);
        TRY(vec_push(&search->scopes,
                     (struct scope){.die = *die, .parent = parent, .depth = walk->path.count}));
        parent = (uint32_t)search->scopes.count - 1;
    }
}

static pconv_error *describe(struct search *search, struct scope *scope)
{
    const struct line_table *lines = &search->unit->lines;
    struct source_frame *frame = &scope->frame;
    struct defining_file home;
    TRY(function_names_describe(&search->reader->names, &scope->die, frame, &home));
    TRY(unit_find_defining_file(search->units, search->reader, &search->view, &scope->die, home,
                                &scope->home));
    scope->described = true;
    Dwarf_Addr entry;
    if (scope->parent != NO_ID) {
        if (dwarf_hasattr(&scope->die, DW_AT_call_file))
            frame->file = line_table_file(lines, die_number(&scope->die, DW_AT_call_file));
        frame->line = (uint32_t)die_number(&scope->die, DW_AT_call_line);
        frame->column = (uint32_t)die_number(&scope->die, DW_AT_call_column);
        frame->discriminator = (uint32_t)die_number(&scope->die, CALL_DISCRIMINATOR);
    } else if (!frame->start_line && dwarf_lowpc(&scope->die, &entry) == 0) {
        /* Older Go states no declaration lines, but its prologues are on that line. */
        const struct line_row *row = line_table_find(lines, entry);
        frame->start_line = row ? row->line : 0;
    }
    return NULL;
}

static bool is_plain_and_absolute(const char *path)
{
    return *path == '/' && !strstr(path, "./") && !strstr(path, "//");
}

/* Whether a line is in another file than its function. Two units may spell one folder in two ways.
 */
static bool lies_elsewhere(const char *file, const char *home)
{
    if (!file || !home || file == home || same_text(file, home))
        return false;
    return !same_text(file_name_of(file), file_name_of(home)) ||
           (is_plain_and_absolute(file) && is_plain_and_absolute(home));
}

/* Each frame has its own scope's name, and stands where the scope inside it was called. */
static pconv_error *deliver_chain(struct search *search, uint64_t address, uint32_t scope_id)
{
    struct source_frame place = {0};
    const struct line_row *row =
        search->unit ? line_table_find(&search->unit->lines, address) : NULL;
    if (row)
        place = (struct source_frame){.file = line_table_file(&search->unit->lines, row->file),
                                      .line = row->line,
                                      .column = row->column,
                                      .discriminator = row->discriminator};
    search->chain.count = 0;
    if (scope_id == NO_ID)
        TRY(vec_push(&search->chain, place));
    while (scope_id != NO_ID) {
        struct scope *scope = &search->scopes.items[scope_id];
        if (!scope->described)
            TRY(describe(search, scope));
        place.name = scope->frame.name;
        place.style = scope->frame.style;
        /* For code that belongs to no line, compilers leave any file in the table. */
        if (place.file && !place.line && scope->home)
            place.file = scope->home;
        place.start_line = scope->frame.start_line;
        if (place.file && scope->home)
            place.home = lies_elsewhere(place.file, scope->home) ? scope->home : place.file;
        TRY(vec_push(&search->chain, place));
        place = scope->frame;
        scope_id = scope->parent;
    }
    return search->request->deliver(search->request->context, address, search->chain.items,
                                    search->chain.count);
}

static struct unit *unit_at(const struct dwarf_units *units, uint64_t address)
{
    uint32_t id = range_map_find(&units->unit_at, address);
    return id == NO_ID ? NULL : &units->units.items[id];
}

/* Answers the first addresses, as many as lie in one function, and sets *done to their number. */
static pconv_error *search_function(struct search *search, const uint64_t *addresses, size_t count,
                                    size_t *done)
{
    struct dwarf_units *units = search->units;
    struct unit *unit = unit_at(units, addresses[0]);
    if (unit && unit != search->unit) {
        TRY(unit_prepare(units, search->reader, unit, &search->request->finder, &search->view));
        if (search->view.tree == &unit->own && !*search->request->missing_split)
            *search->request->missing_split = unit->link.name;
    }
    search->unit = unit;
    *done = 1;

    Dwarf_Off function = 0, next;
    Dwarf_Die die;
    if (unit)
        TRY(unit_find_function(units, search->reader, &search->view, addresses[0], &function));
    if (!function || !dwarf_offdie(search->view.dwarf, function, &die))
        return deliver_chain(search, addresses[0], NO_ID);
    for (; *done < count && unit_at(units, addresses[*done]) == unit; ++*done) {
        TRY(unit_find_function(units, search->reader, &search->view, addresses[*done], &next));
        if (next != function)
            break;
    }
    search->scopes.count = 0;
    TRY(find_scopes(search, &die, addresses, *done));
    for (size_t i = 0; i < *done; i++)
        TRY(deliver_chain(search, addresses[i], search->innermost.items[i]));
    return NULL;
}

pconv_error *dwarf_find_chains(struct dwarf_units *units, const uint64_t *addresses, size_t count,
                               const struct chain_request *request)
{
    SCOPED(search_deinit)
    struct search search = {.units = units, .request = request};
    elf_library_watch_memory();
    TRY(dwarf_reader_borrow(units, &search.reader));
    for (size_t first = 0, done = 0; first < count; first += done)
        TRY(elf_library_check_memory(
            search_function(&search, addresses + first, count - first, &done)));
    return NULL;
}
