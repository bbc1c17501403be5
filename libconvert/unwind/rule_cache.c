#include "unwind/rule_cache.h"

#include "base/table.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/stub_code.h"
#include "symbols/go/table.h"
#include "unwind/cfi.h"

#include <pthread.h>

/* Start-up code in assembly may lack the rule that says that it has no caller. */
#define ENTRY_CODE_SIZE 0x50
#define LARGEST_VDSO (64 << 10)

struct compiled {
    uint64_t address;
    const struct rule *rule;
};

struct stubs {
    uint64_t start, size;
    enum stub_table kind;
};

struct rule_cache {
    const struct architecture *architecture;
    char *content[CFI_SECTIONS];
    size_t content_size;
    VEC(struct stubs) stubs;
    struct go_table *go;
    uint64_t entry, trampoline; /* or 0 */

    struct frame_index index;

    pthread_mutex_t lock;
    struct cfi cfi;
    TABLE(struct compiled, address) compiled;
    struct arena arena;
};

static const struct rule outermost = {RULE_OUTERMOST}, dead_end = {RULE_DEAD_END};

static pconv_error *load_section(struct rule_cache *table, const struct elf_file *file,
                                 const struct elf_section *section, enum cfi_section which,
                                 struct synthetic_section *sections)
{
    size_t size;
    if (!section)
        return NULL;
    TRY(elf_section_load(file, section, &table->content[which], &size));
    sections[which] = (struct synthetic_section){
        NULL, cursor_over(table->content[which], size, file->swap), section->header.sh_addr};
    table->content_size += size;
    return NULL;
}

static pconv_error *find_trampoline(struct rule_cache *table, const struct elf_file *file)
{
    const uint8_t *code = table->architecture->trampoline_code;
    VEC_EACH (segment, &file->loads) {
        AUTO_FREE char *bytes = NULL;
        size_t size = segment->p_flags & PF_X ? LARGEST_VDSO : 0;
        TRY(elf_file_load_at(file, segment->p_vaddr, &bytes, &size));
        const char *found = memmem(bytes, size, code, sizeof table->architecture->trampoline_code);
        if (found)
            table->trampoline = segment->p_vaddr + (uint64_t)(found - bytes);
    }
    return NULL;
}

static pconv_error *add_stubs(struct rule_cache *table, const struct elf_file *file,
                              const struct elf_section *section)
{
    const size_t molds_head = 32;
    struct stubs stubs = {section->header.sh_addr, section->header.sh_size, STUBS_EAGER};
    if (elf_file_section_of_type(file, SHT_DYNAMIC) && same_text(section->name, ".plt")) {
        AUTO_FREE char *bytes = NULL;
        size_t size = molds_head;
        TRY(elf_file_load_at(file, stubs.start, &bytes, &size));
        struct cursor code = cursor_over(bytes, size, file->swap);
        struct stub_code first = stub_code_read(file->header.e_machine, &code, stubs.start);
        stubs.kind =
            first.kind == STUB_HEAD && first.size == molds_head ? STUBS_LAZY_IN_HEAD : STUBS_LAZY;
    }
    return vec_push(&table->stubs, stubs);
}

static pconv_error *load_code_facts(struct rule_cache *table, const struct elf_file *file)
{
    table->entry = file->header.e_entry;
    VEC_EACH (section, &file->sections)
        if (plt_is_stub_section(section))
            TRY(add_stubs(table, file, section));
    if (table->architecture->in_trampoline && !file->header.e_entry && file->loads.count &&
        file->loads.items->p_memsz <= LARGEST_VDSO)
        TRY(find_trampoline(table, file));
    pconv_error *error = go_table_create(file, &table->go);
    if (error_is_of_machine(error))
        return error;
    if (error) { /* the symbolizer reports a damaged file */
        go_table_destroy(table->go);
        table->go = NULL;
    }
    pconv_error_free(error);
    return NULL;
}

struct unwind_file {
    const struct elf_file *file;
    const struct architecture *architecture;
};

static pconv_error *load(const void *context, void **object)
{
    const struct unwind_file *from = context;
    const struct elf_file *file = from->file;
    struct rule_cache *table = *object = malloc(sizeof *table);
    TRY_ALLOC(table);
    *table = (struct rule_cache){from->architecture, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct synthetic_section sections[CFI_SECTIONS] = {{0}};
    TRY(load_section(table, file, elf_file_section(file, ".eh_frame"), CFI_EH_FRAME, sections));
    TRY(load_section(table, file, elf_file_section(file, ".eh_frame_hdr"), CFI_EH_FRAME_HDR,
                     sections));
    if (elf_file_has_code(file))
        TRY(load_code_facts(table, file));
    /* Go's own table says all that .debug_frame does, unless C was linked in. */
    if (!table->go || table->content[CFI_EH_FRAME])
        TRY(load_section(table, file, elf_file_debug_section(file, "frame"), CFI_DEBUG_FRAME,
                         sections));
    TRY(cfi_open(&table->cfi, table->architecture, file->swap, sections));
    table->index = (struct frame_index){sections[CFI_EH_FRAME_HDR], sections[CFI_EH_FRAME],
                                        sections[CFI_DEBUG_FRAME]};
    return frame_index_open(&table->index);
}

static void destroy(void *object)
{
    struct rule_cache *table = object;
    cfi_close(&table->cfi);
    frame_index_deinit(&table->index);
    for (size_t i = 0; i < CFI_SECTIONS; i++)
        free(table->content[i]);
    free(table->stubs.items);
    go_table_destroy(table->go);
    table_deinit(&table->compiled);
    arena_deinit(&table->arena);
    free(table);
}

static size_t measure(const void *object)
{
    const size_t libdw_per_rule = 128;
    const struct rule_cache *table = object;
    return table->content_size + go_table_bytes(table->go) + table_bytes(&table->compiled) +
           vec_bytes(&table->index.entries.ranges) + table->arena.size +
           table->compiled.count * libdw_per_rule;
}

pconv_error *rule_cache_hold(struct symbol_source *holder, pconv_cache *cache,
                             const struct elf_file *file, const struct architecture *architecture,
                             struct rule_cache **rules)
{
    static const struct cache_kind kind = {load, destroy, measure};
    struct cache_key key = cache_key_of_file(&kind, &file->status, &file->build_id);
    void *object;
    TRY(source_hold(holder, cache, &key, &(struct unwind_file){file, architecture}, &object));
    *rules = object;
    return NULL;
}

/* Go's own table is there even when stripped, and alone says where a goroutine's stack begins. */
static pconv_error *compile_go(struct rule_cache *table, const struct go_frame *frame,
                               const struct rule **rule)
{
    *rule = frame->is_outermost ? &outermost : &dead_end;
    if (frame->is_outermost || frame->switches_stacks)
        return NULL;
    struct {
        struct rule rule;
        struct recovery recovery;
    } *made = arena_allocate(&table->arena, sizeof *made);
    TRY_ALLOC(made);
    made->rule = table->architecture->in_go(frame->size, &made->recovery);
    *rule = &made->rule;
    return NULL;
}

static bool is_in_trampoline(const struct rule_cache *table, uint64_t address)
{
    return table->trampoline &&
           address + 1 - table->trampoline <= sizeof table->architecture->trampoline_code;
}

static bool is_in_entry_code(const struct rule_cache *table, uint64_t address)
{
    return table->entry && address - table->entry < ENTRY_CODE_SIZE;
}

static pconv_error *compile(struct rule_cache *table, uint64_t address, const struct rule **rule)
{
    const struct architecture *architecture = table->architecture;
    struct go_frame frame;
    if (table->go && go_table_describe_frame(table->go, address, &frame))
        return compile_go(table, &frame, rule);
    *rule = architecture->in_trampoline;
    if (is_in_trampoline(table, address))
        return NULL;
    TRY(cfi_compile(&table->cfi, architecture, address, &table->arena, rule));
    VEC_EACH (stubs, &table->stubs)
        if (!*rule && address - stubs->start < stubs->size)
            *rule = architecture->in_stub(address - stubs->start, stubs->kind);
    if (!*rule && is_in_entry_code(table, address))
        *rule = &outermost;
    return NULL;
}

static pconv_error *find_or_compile(struct rule_cache *table, uint64_t address,
                                    const struct rule **rule)
{
    uint32_t at = table_find(&table->compiled, &address);
    if (at != NO_ID) {
        *rule = table->compiled.items[at].rule;
        return NULL;
    }
    TRY(compile(table, address, rule));
    struct compiled compiled = {address, *rule};
    return table_intern(&table->compiled, &compiled, &at);
}

pconv_error *rule_cache_find(struct rule_cache *table, uint64_t address, const struct rule **rule)
{
    pthread_mutex_lock(&table->lock);
    pconv_error *error = find_or_compile(table, address, rule);
    pthread_mutex_unlock(&table->lock);
    return error;
}

static void describe_go(const struct go_frame *frame, struct frame_use *use)
{
    use->is_go = true;
    use->end = frame->end;
    use->saves_return_address = frame->size > 0;
    use->state = frame->is_outermost      ? STATE_OUTERMOST
                 : frame->switches_stacks ? STATE_UNKNOWN
                 : frame->size            ? STATE_FRAMED
                                          : STATE_FRAMELESS;
}

struct frame_use rule_cache_describe(const struct rule_cache *table, uint64_t address)
{
    struct frame_use use = {.end = saturating_add(address, 1)};
    struct go_frame frame;
    if (table->go && go_table_describe_frame(table->go, address, &frame))
        describe_go(&frame, &use);
    else if (is_in_trampoline(table, address))
        use.state = STATE_SIGNAL_RETURN;
    else
        frame_index_describe(&table->index, table->architecture, address, &use);
    if (use.state != STATE_UNKNOWN || use.is_go)
        return use;
    VEC_EACH (stubs, &table->stubs)
        if (address - stubs->start < stubs->size)
            use.state = STATE_FRAMELESS;
    if (is_in_entry_code(table, address))
        use.state = STATE_OUTERMOST;
    return use;
}

struct extent rule_cache_function_at(const struct rule_cache *table, uint64_t address)
{
    return frame_index_function_at(&table->index, address);
}
