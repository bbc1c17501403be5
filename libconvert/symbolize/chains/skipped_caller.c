#include "symbolize/chains/skipped_caller.h"

#include "symbolize/chains/links.h"
#include "symbols/elf/plt.h"

#define LARGEST_FUNCTION ((uint64_t)1 << 20)
#define MOST_RULES 512     /* how many are read to find whether a function has a frame */
#define MOST_CANDIDATES 16 /* that a chain of tail calls may lead to */

void caller_search_deinit(struct caller_search *search)
{
    table_deinit(&search->functions);
    free(search->branches.items);
    table_deinit(&search->sites);
    free(search->owners.items);
}

static const struct symbol *stub_at(const struct recorded_code *code, struct code_place place)
{
    return symbol_table_find(source_stubs(code->files[place.file].source), place.address);
}

static const struct symbol *function_starting_at(const struct recorded_code *code,
                                                 struct code_place place)
{
    const struct symbol *symbol = recorded_code_symbol(code, place);
    return symbol && symbol->start == place.address ? symbol : NULL;
}

/* Compilers split a function into parts, and make copies of it, which all share its name. */
static bool have_one_name(const struct symbol *a, const struct symbol *b)
{
    if (a == b || strncmp(a->name, b->name, strcspn(a->name, ".@")) != 0)
        return a == b;
    size_t length = name_stem_length(a->name, a->style);
    return length == name_stem_length(b->name, b->style) && !memcmp(a->name, b->name, length);
}

/* For a function without the usual prologue, which may set up its frame only where it needs one. */
static pconv_error *find_frame(struct code_view *view, const struct symbol *symbol,
                               struct function_code *function)
{
    struct code_place place = function->start;
    for (size_t tried = 0; tried < MOST_RULES && place.address < symbol->end; tried++) {
        struct frame_use use =
            rule_cache_describe(view->code->files[place.file].rules, place.address);
        if (use.state == STATE_UNKNOWN)
            break;
        place.address = MIN(use.end, symbol->end) - 1;
        TRY(chain_links_settle(view, place, &use.state));
        if ((function->keeps_frame = use.state == STATE_FRAMED))
            break;
        place.address++;
    }
    return NULL;
}

static bool starts_function_or_stub(const struct recorded_code *code, struct code_place place)
{
    const struct symbol *stub = stub_at(code, place);
    return stub ? stub->start == place.address : function_starting_at(code, place) != NULL;
}

static bool is_tail_call(const struct recorded_code *code, struct code_place target)
{
    const struct symbol *function = function_starting_at(code, target);
    return function ? !strstr(function->name, ".cold") : starts_function_or_stub(code, target);
}

static pconv_error *read_body(struct caller_search *search, const struct symbol *symbol,
                              struct function_code *function)
{
    const struct recorded_code *code = search->view->code;
    uint64_t size = symbol->end - symbol->start;
    const uint8_t *bytes = NULL;
    if (size <= LARGEST_FUNCTION)
        TRY(code_view_read(search->view, function->start, size, &bytes));
    function->may_jump_anywhere = !bytes;
    function->first_branch = search->branches.count;
    uint16_t machine = code->files[function->start.file].machine;
    function->keeps_frame = bytes && instructions_set_frame_pointer(machine, bytes, size);
    struct branch branch;
    for (size_t at = 0; bytes && instructions_next_branch(machine, bytes, size, &at, &branch);) {
        function->may_jump_anywhere |= branch.kind == BRANCH_INDIRECT_TAIL_CALL;
        struct code_place target = {symbol->start + (uint64_t)branch.target, function->start.file};
        if ((uint64_t)branch.target < size)
            continue;
        /* Calls are many and are seldom asked about, so their targets are checked only then. */
        if (branch.kind == BRANCH_JUMP && !is_tail_call(code, target))
            continue;
        TRY(vec_push(&search->branches, (struct branch){branch.kind, (int64_t)target.address}));
    }
    function->branch_count = search->branches.count - function->first_branch;
    return NULL;
}

static pconv_error *read_function(struct caller_search *search, uint64_t file,
                                  const struct symbol *symbol, uint32_t *id)
{
    struct function_code function = {.start = {symbol->start, file}};
    if ((*id = table_find(&search->functions, &function.start)) != NO_ID)
        return NULL;
    TRY(read_body(search, symbol, &function));
    if (!function.keeps_frame)
        TRY(find_frame(search->view, symbol, &function));
    return table_intern(&search->functions, &function, id);
}

/* Moves the place from a stub to where that leads. *function is NULL unless one starts there. */
static pconv_error *follow_stub(struct caller_search *search, const struct raw_frame *in_process,
                                struct code_place *place, const struct symbol **function)
{
    const struct symbol *stub = stub_at(search->view->code, *place);
    bool is_found = !stub;
    if (stub && stub->start == place->address)
        TRY(exports_find(search->exports, stub, in_process, place, &is_found));
    *function = is_found ? function_starting_at(search->view->code, *place) : NULL;
    return NULL;
}

/* The functions that a call can have reached, in the order in which they were found. */
struct reach {
    uint32_t functions[MOST_CANDIDATES];
    size_t count;
    bool is_open;
    bool is_too_wide; /* as that of a switch whose cases end in tail calls */
};

static pconv_error *add_to_reach(struct caller_search *search, uint64_t file,
                                 const struct symbol *symbol, struct reach *reach)
{
    uint32_t id;
    TRY(read_function(search, file, symbol, &id));
    for (size_t i = 0; i < reach->count; i++)
        if (reach->functions[i] == id)
            return NULL;
    reach->is_too_wide |= reach->count == MOST_CANDIDATES;
    if (reach->count < MOST_CANDIDATES)
        reach->functions[reach->count++] = id;
    return NULL;
}

static pconv_error *find_owners(struct caller_search *search, const struct raw_frame *in_process,
                                uint64_t file, struct call_site *site)
{
    struct reach reach = {0};
    TRY(add_to_reach(search, file, site->called, &reach));
    site->first_owner = search->owners.count;
    for (size_t next = 0; next < reach.count && !reach.is_too_wide; next++) {
        struct function_code function = search->functions.items[reach.functions[next]];
        reach.is_open |= function.may_jump_anywhere;
        if (function.keeps_frame)
            TRY(vec_push(&search->owners, reach.functions[next]));
        for (size_t i = 0; i < function.branch_count; i++) {
            struct branch branch = search->branches.items[function.first_branch + i];
            struct code_place place = {(uint64_t)branch.target, function.start.file};
            const struct symbol *symbol = NULL;
            if (branch.kind == BRANCH_JUMP)
                TRY(follow_stub(search, in_process, &place, &symbol));
            if (symbol)
                TRY(add_to_reach(search, place.file, symbol, &reach));
        }
    }
    site->owner_count = reach.is_too_wide ? 0 : search->owners.count - site->first_owner;
    site->is_open = reach.is_open;
    return NULL;
}

static pconv_error *read_site(struct caller_search *search, const struct raw_frame *returned_to,
                              struct call_site *site)
{
    *site = (struct call_site){returned_to->frame};
    uint32_t id = table_find(&search->sites, site);
    if (id != NO_ID) {
        *site = search->sites.items[id];
        return NULL;
    }
    struct call call;
    TRY(code_view_call_before(search->view, returned_to, &call));
    site->is_direct =
        call.may_be_direct && recorded_code_place(search->view->code, returned_to, &site->target);
    if (site->is_direct) {
        site->target.address += 1 + (uint64_t)call.distance;
        TRY(follow_stub(search, returned_to, &site->target, &site->called));
    }
    if (site->called)
        TRY(find_owners(search, returned_to, site->target.file, site));
    return table_intern(&search->sites, site, &id);
}

/* Whether the function calls the callee by name, or is the caller of the stub that was sampled. */
static bool calls(const struct caller_search *search, const struct function_code *function,
                  struct code_place in_callee)
{
    const struct recorded_code *code = search->view->code;
    const struct symbol *callee = stub_at(code, in_callee);
    callee = callee ? callee : recorded_code_symbol(code, in_callee);
    if (!callee)
        return false;
    bool is_public = callee->rank < ALIAS_LOCAL && in_callee.file != function->start.file &&
                     callee->style != NAME_STUB;
    uint64_t name = is_public ? export_hash(callee->name) : 0;
    for (size_t i = 0; i < function->branch_count; i++) {
        struct branch branch = search->branches.items[function->first_branch + i];
        struct code_place target = {(uint64_t)branch.target, function->start.file};
        if (branch.kind != BRANCH_CALL)
            continue;
        if (target.file == in_callee.file && target.address == callee->start)
            return true;
        const struct symbol *stub = is_public ? stub_at(code, target) : NULL;
        if (stub && export_hash(stub->name) == name)
            return true;
    }
    return false;
}

/* Whether a function that it calls goes on to the callee with a jump. */
static pconv_error *reaches_by_jump(struct caller_search *search, uint32_t id,
                                    struct code_place in_callee, bool *reaches)
{
    const struct symbol *callee = recorded_code_symbol(search->view->code, in_callee);
    struct function_code function = search->functions.items[id];
    *reaches = function.start.file != in_callee.file || !callee;
    for (size_t i = 0; i < function.branch_count && !*reaches; i++) {
        struct branch call = search->branches.items[function.first_branch + i];
        const struct symbol *called = function_starting_at(
            search->view->code, (struct code_place){(uint64_t)call.target, in_callee.file});
        if (call.kind != BRANCH_CALL || !called)
            continue;
        TRY(read_function(search, in_callee.file, called, &id));
        const struct function_code *between = &search->functions.items[id];
        for (size_t j = 0; j < between->branch_count; j++) {
            struct branch jump = search->branches.items[between->first_branch + j];
            *reaches |= jump.kind == BRANCH_JUMP && (uint64_t)jump.target == callee->start;
        }
    }
    return NULL;
}

/* Among several candidates, chooses the only one that can reach the callee. Otherwise NO_ID. */
static pconv_error *choose_owner(struct caller_search *search, const struct call_site *site,
                                 struct code_place in_callee, uint32_t *chosen)
{
    const uint32_t *owners = search->owners.items + site->first_owner;
    *chosen = site->owner_count == 1 && !site->is_open ? *owners : NO_ID;
    /* A jump through a pointer may lead to any function, and that may call the callee too. */
    if (*chosen != NO_ID || site->is_open)
        return NULL;
    size_t calling = 0;
    for (size_t i = 0; i < site->owner_count; i++) {
        if (calls(search, &search->functions.items[owners[i]], in_callee)) {
            *chosen = owners[i];
            calling++;
        }
    }
    bool has_rival = calling != 1;
    for (size_t i = 0; i < site->owner_count && !has_rival; i++)
        if (owners[i] != *chosen)
            TRY(reaches_by_jump(search, owners[i], in_callee, &has_rival));
    *chosen = has_rival ? NO_ID : *chosen;
    return NULL;
}

static bool makes_calls(const struct caller_search *search, const struct function_code *function)
{
    for (size_t i = 0; i < function->branch_count; i++) {
        struct branch branch = search->branches.items[function->first_branch + i];
        struct code_place target = {(uint64_t)branch.target, function->start.file};
        if (branch.kind == BRANCH_CALL && starts_function_or_stub(search->view->code, target))
            return true;
    }
    return false;
}

/*
 * Decides whether unknown functions may lie between an owner and a callee that it does not call by
 * name. Usually none do: the callee was reached through a pointer or a jump, like the versions of
 * memcpy that the C library chooses from. But some may if the callee is a public function of
 * another file, or if its file is built without frame pointers.
 */
static pconv_error *may_leave_gap(struct caller_search *search, const struct symbol *callee,
                                  struct code_place in_callee, struct skipped_caller *skipped)
{
    bool is_stub = stub_at(search->view->code, in_callee);
    skipped->leaves_gap = skipped->start.file != in_callee.file &&
                          (is_stub || (callee && callee->rank < ALIAS_LOCAL));
    if (skipped->leaves_gap || is_stub || !callee)
        return NULL;
    uint32_t id;
    TRY(read_function(search, in_callee.file, callee, &id));
    const struct function_code *function = &search->functions.items[id];
    skipped->leaves_gap = !function->keeps_frame && makes_calls(search, function);
    return NULL;
}

/*
 * Whether the call goes straight to the callee, so nothing was skipped. That happens with uprobes,
 * where the kernel adds the caller itself, with recursion, and with Go's copying routines, whose
 * callers make a frame record for them.
 */
static bool calls_callee(const struct call_site *site, const struct symbol *callee,
                         struct code_place in_callee)
{
    if (!callee || site->target.file != in_callee.file)
        return false;
    return site->called ? have_one_name(site->called, callee)
                        : site->target.address - callee->start < callee->end - callee->start;
}

pconv_error *skipped_caller_find(struct caller_search *search, const struct raw_frame *frameless,
                                 const struct raw_frame *returned_to,
                                 struct skipped_caller *skipped)
{
    struct code_place in_callee;
    struct call_site site;
    *skipped = (struct skipped_caller){.leaves_gap = true};
    TRY(read_site(search, returned_to, &site));
    if (!site.is_direct || !recorded_code_place(search->view->code, frameless, &in_callee))
        return NULL;
    const struct symbol *callee = recorded_code_symbol(search->view->code, in_callee);
    if (calls_callee(&site, callee, in_callee)) {
        skipped->leaves_gap = false;
        return NULL;
    }
    uint32_t chosen = NO_ID;
    if (site.owner_count)
        TRY(choose_owner(search, &site, in_callee, &chosen));
    if (chosen == NO_ID)
        return NULL;
    const struct function_code *owner = &search->functions.items[chosen];
    *skipped = (struct skipped_caller){.is_known = true, .start = owner->start};
    if (calls(search, owner, in_callee))
        return NULL;
    return may_leave_gap(search, callee, in_callee, skipped);
}
