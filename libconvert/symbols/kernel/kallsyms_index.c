#include "symbols/kernel/kallsyms_index.h"

#include "io/file.h"
#include "symbols/index/parts.h"
#include "symbols/kernel/kernel.h"

#include <unistd.h>

struct packed_name {
    uint64_t address, name;
};

typedef VEC(struct packed_name) packed_names;

static pconv_error *add_name(packed_names *list, struct string_packer *strings, const char *name,
                             uint64_t address)
{
    uint32_t offset;
    TRY(string_packer_add(strings, name, &offset));
    return vec_push(list, (struct packed_name){address, offset});
}

static pconv_error *build(const void *context, struct text *body)
{
    SCOPED(kallsyms_deinit) struct kallsyms kallsyms = {0};
    TRY(kallsyms_parse(context, &kallsyms));
    if (!kallsyms.table.symbols.count || kallsyms.is_cut)
        return error_new(PCONV_ERROR_INPUT, "the list is hidden or incomplete");
    SCOPED(string_packer_deinit) struct string_packer strings = {0};
    AUTO_FREE packed_names modules = {0}, landmarks = {0};
    for (uint32_t id = 1; id < pool_count(&kallsyms.modules); id++)
        TRY(add_name(&modules, &strings, pool_text(&kallsyms.modules, id),
                     kallsyms.module_starts.items[id]));
    VEC_EACH (landmark, &kallsyms.landmarks)
        TRY(add_name(&landmarks, &strings, landmark->name, landmark->address));
    AUTO_FREE struct text parts = {0};
    TRY(parts_add_symbols(&parts, &strings, &kallsyms.table));
    parts_add_vec(&parts, &modules);
    parts_add_vec(&parts, &landmarks);
    return parts_join(body, &strings, &parts);
}

static pconv_error *unpack(struct kallsyms *kallsyms)
{
    struct cursor body = cursor_over(kallsyms->index.bytes, kallsyms->index.size, false);
    struct packed_strings strings = parts_take_strings(&body);
    struct symbol_table table = {0};
    packed_names modules, landmarks;
    parts_take_symbols(&body, strings, &table);
    parts_take_vec(&body, &modules);
    parts_take_vec(&body, &landmarks);
    if (body.overrun) {
        index_body_deinit(&kallsyms->index);
        return NULL;
    }
    kallsyms->stand_in = STAND_IN_INDEX;
    kallsyms->table = table;
    kallsyms->lines = table.symbols.count;
    TRY(vec_push(&kallsyms->module_starts, UINT64_MAX)); /* group 0 is the kernel itself */
    VEC_EACH (module, &modules) {
        uint32_t id;
        TRY(pool_intern(&kallsyms->modules, packed_string(strings, (uint32_t)module->name), &id));
        TRY(vec_push(&kallsyms->module_starts, module->address));
    }
    VEC_EACH (landmark, &landmarks) {
        const char *name = packed_string(strings, (uint32_t)landmark->name);
        TRY(vec_push(&kallsyms->landmarks, (struct landmark){name ? name : "", landmark->address}));
    }
    return NULL;
}

pconv_error *kallsyms_index_load(const struct kallsyms_file *file, struct kallsyms *kallsyms)
{
    /* The start of the list shows whether the kernel still lets this user see addresses. */
    const size_t head_size = 1024;
    AUTO_FREE struct text facts = {0};
    pconv_error_free(file_load("/proc/sys/kernel/random/boot_id", &facts));
    char *head = facts.size ? text_room(&facts, head_size) : NULL;
    if (!head || pread(file->fd, head, head_size, 0) != (ssize_t)head_size)
        return NULL;
    struct index_request request = {
        .kind = "kallsyms",
        .key = XXH3_64bits_withSeed(facts.data, facts.size + head_size, kallsyms_modules_hash()),
        .build = build,
        .context = file};
    TRY(index_folder_get(file->indexes, &request, &kallsyms->index));
    return unpack(kallsyms);
}

/* Whether no code can have come or gone at the address, short of a change of modules. */
static bool is_settled(const struct kallsyms *kallsyms, uint64_t address)
{
    const struct symbol *symbol = symbol_table_find(&kallsyms->table, address);
    if (!symbol || symbol->group >= pool_count(&kallsyms->modules))
        return false;
    const char *module = pool_text(&kallsyms->modules, symbol->group);
    if (same_text(module, "bpf") || starts_with(module, "__builtin__"))
        return false;
    /* A module's last function is taken to reach up to the next symbol, and code may lie between.
     */
    const struct symbol *next = symbol + 1;
    return !symbol->group || (symbol != vec_last(&kallsyms->table.symbols) &&
                              next->group == symbol->group && next->start == symbol->end);
}

static pconv_error *look_up(const struct symbol_source *source, const uint64_t *addresses,
                            size_t count, struct answers *answers)
{
    /* Group 0 is the kernel's own image, which never changes. */
    size_t settled = source->group ? 0 : count;
    while (settled < count && is_settled(source->kallsyms, addresses[settled]))
        settled++;
    if (settled == count)
        return symbol_table_back_end.look_up(source, addresses, count, answers);

    SCOPED(source_close) struct symbol_source holder = {0};
    const struct kallsyms *real;
    TRY(kernel_hold_host_list(&holder, source->locator, &real));
    const char *own_module =
        source->group == NO_ID ? NULL : pool_text(&source->kallsyms->modules, source->group);
    for (size_t i = 0; i < count; i++) {
        const struct symbol *symbol = symbol_table_find(&real->table, addresses[i]);
        const char *name = NULL;
        /* The name is copied, because the real list is not held beyond this call. */
        if (symbol &&
            (!own_module || same_text(own_module, pool_text(&real->modules, symbol->group))))
            TRY_ALLOC(name = arena_copy(&answers->arena, symbol->name, strlen(symbol->name)));
        TRY(answers_add_name(answers, name, NAME_LINKER));
    }
    return NULL;
}

const struct back_end indexed_kallsyms_back_end = {.look_up = look_up};
