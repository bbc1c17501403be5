#include "unwind/table.h"

#include "base/table.h"
#include "symbols/elf/plt.h"
#include "symbols/go/table.h"
#include "unwind/cfi.h"

#include <dwarf.h>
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
    bool are_lazy;
};

struct unwind_table {
    const struct architecture *architecture;
    char *content[CFI_SECTIONS];
    size_t content_size;
    VEC(struct stubs) stubs;
    struct go_table *go;
    uint64_t entry, trampoline; /* or 0 */

    pthread_mutex_t lock;
    struct cfi cfi;
    TABLE(struct compiled) compiled;
    struct arena arena;
};

static const struct rule outermost = {RULE_OUTERMOST}, dead_end = {RULE_DEAD_END};

static pconv_error *load_section(struct unwind_table *table, const struct elf_file *file,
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

static pconv_error *load_addressed(struct unwind_table *table, const struct elf_file *file,
                                   uint64_t address, size_t size, enum cfi_section which,
                                   struct synthetic_section *sections)
{
    TRY(elf_file_load_at(file, address, &table->content[which], &size));
    sections[which] = (struct synthetic_section){
        NULL, cursor_over(table->content[which], size, file->swap), address};
    table->content_size += size;
    return NULL;
}

/* A file without section headers still has the segment by which the C++ runtime finds .eh_frame. */
static pconv_error *load_by_segment(struct unwind_table *table, const struct elf_file *file,
                                    struct synthetic_section *sections)
{
    GElf_Phdr segment = {0};
    for (int i = 0; segment.p_type != PT_GNU_EH_FRAME; i++)
        if (!gelf_getphdr(file->elf, i, &segment))
            return NULL;
    TRY(load_addressed(table, file, segment.p_vaddr, segment.p_filesz, CFI_EH_FRAME_HDR, sections));
    struct cursor header = sections[CFI_EH_FRAME_HDR].content;
    const uint8_t *encodings = cursor_take(&header, 4);
    if (!encodings || encodings[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return NULL;
    uint64_t address = segment.p_vaddr + 4 + (uint64_t)(int32_t)cursor_u32(&header);
    return load_addressed(table, file, address, SIZE_MAX, CFI_EH_FRAME, sections);
}

static pconv_error *find_trampoline(struct unwind_table *table, const struct elf_file *file)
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

static pconv_error *load_code_facts(struct unwind_table *table, const struct elf_file *file)
{
    table->entry = file->header.e_entry;
    bool is_linked_dynamically = elf_file_section_of_type(file, SHT_DYNAMIC);
    VEC_EACH (section, &file->sections)
        if (plt_is_stub_section(section))
            TRY(vec_push(
                &table->stubs,
                (struct stubs){section->header.sh_addr, section->header.sh_size,
                               is_linked_dynamically && same_text(section->name, ".plt")}));
    if (table->architecture->in_trampoline && !file->header.e_entry && file->loads.count &&
        file->loads.items->p_memsz <= LARGEST_VDSO)
        TRY(find_trampoline(table, file));
    pconv_error *error = go_table_create(file, &table->go);
    if (error_is_of_machine(error))
        return error;
    if (error) { /* naming reports it */
        go_table_destroy(table->go);
        table->go = NULL;
    }
    pconv_error_free(error);
    return NULL;
}

static pconv_error *load(const void *context, void **object)
{
    const struct unwind_file *from = context;
    const struct elf_file *file = from->file;
    struct unwind_table *table = *object = malloc(sizeof *table);
    TRY_ALLOC(table);
    *table = (struct unwind_table){from->architecture, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct synthetic_section sections[CFI_SECTIONS] = {{0}};
    TRY(load_section(table, file, elf_file_section(file, ".eh_frame"), CFI_EH_FRAME, sections));
    TRY(load_section(table, file, elf_file_section(file, ".eh_frame_hdr"), CFI_EH_FRAME_HDR,
                     sections));
    TRY(load_section(table, file, elf_file_debug_section(file, "frame"), CFI_DEBUG_FRAME,
                     sections));
    if (file->sections.count <= 1)
        TRY(load_by_segment(table, file, sections));
    if (elf_file_has_code(file))
        TRY(load_code_facts(table, file));
    return cfi_open(&table->cfi, table->architecture, file->swap, sections);
}

static void destroy(void *object)
{
    struct unwind_table *table = object;
    cfi_close(&table->cfi);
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
    const struct unwind_table *table = object;
    return table->content_size + go_table_bytes(table->go) + table_bytes(&table->compiled) +
           table->arena.size + table->compiled.count * libdw_per_rule;
}

const struct cache_kind unwind_table_kind = {load, destroy, measure};

/* Go's own table is there even when stripped, and alone says where a goroutine's stack begins. */
static pconv_error *compile_go(struct unwind_table *table, const struct go_frame *frame,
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

static pconv_error *compile(struct unwind_table *table, uint64_t address, const struct rule **rule)
{
    const struct architecture *architecture = table->architecture;
    struct go_frame frame;
    if (table->go && go_table_describe_frame(table->go, address, &frame))
        return compile_go(table, &frame, rule);
    *rule = architecture->in_trampoline;
    if (table->trampoline &&
        address + 1 - table->trampoline <= sizeof architecture->trampoline_code)
        return NULL;
    TRY(cfi_compile(&table->cfi, architecture, address, &table->arena, rule));
    VEC_EACH (stubs, &table->stubs)
        if (!*rule && address - stubs->start < stubs->size)
            *rule = architecture->in_stub(address - stubs->start, stubs->are_lazy);
    if (!*rule && table->entry && address - table->entry < ENTRY_CODE_SIZE)
        *rule = &outermost;
    return NULL;
}

static pconv_error *find_or_compile(struct unwind_table *table, uint64_t address,
                                    const struct rule **rule)
{
    uint32_t at = table_find(&table->compiled, &address, sizeof address);
    if (at != NO_ID) {
        *rule = table->compiled.items[at].rule;
        return NULL;
    }
    TRY(compile(table, address, rule));
    struct compiled compiled = {address, *rule};
    return table_intern(&table->compiled, &compiled, sizeof address, &at);
}

pconv_error *unwind_table_find(struct unwind_table *table, uint64_t address,
                               const struct rule **rule)
{
    pthread_mutex_lock(&table->lock);
    pconv_error *error = find_or_compile(table, address, rule);
    pthread_mutex_unlock(&table->lock);
    return error;
}
