#include "unwind/unwinder.h"

#include "symbols/elf/binary.h"
#include "symbols/elf/locate.h"
#include "symbols/jit/spelling.h"
#include "unwind/cfi.h"
#include "unwind/rule_cache.h"

/* The binary's rules come first. Its debug file is looked for only when an address has none. */
enum {
    OF_BINARY,
    OF_DEBUG_FILE,
    TABLES
};

struct unwound_file {
    pthread_mutex_t lock;
    bool is_tried[TABLES];
    struct rule_cache *tables[TABLES];
    struct symbol_source source; /* for its placements; naming reports what went wrong */
};

struct unwinder {
    const struct architecture *architecture;
    const struct history *history;
    const struct jit_index *jit;
    const struct locator *locator;
    pthread_mutex_t jit_lock;
    struct arena jit_rules;
    struct unwound_file files[]; /* as the history numbers them */
};

pconv_error *unwinder_create(const struct architecture *architecture, const struct history *history,
                             const struct jit_index *jit, const struct locator *locator,
                             struct unwinder **unwinder)
{
    size_t files = history->files.files.count;
    struct unwinder *made = *unwinder = malloc(sizeof *made + files * sizeof *made->files);
    TRY_ALLOC(made);
    *made = (struct unwinder){architecture, history, jit, locator, PTHREAD_MUTEX_INITIALIZER};
    for (size_t i = 0; i < files; i++)
        made->files[i] = (struct unwound_file){.lock = PTHREAD_MUTEX_INITIALIZER};
    return NULL;
}

void unwinder_destroy(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    for (size_t i = 0; i < unwinder->history->files.files.count; i++)
        source_close(&unwinder->files[i].source);
    arena_deinit(&unwinder->jit_rules);
    free(unwinder);
}

static pconv_error *open_table(const struct unwinder *unwinder, const struct mapped_file *mapped,
                               struct unwound_file *unwound, int which)
{
    const struct locator *locator = unwinder->locator;
    struct symbol_source *source = &unwound->source;
    SCOPED(elf_file_close) struct elf_file *binary = NULL, *debug = NULL;
    TRY(binary_locate(source, locator, mapped, &binary));
    if (!binary || binary->header.e_machine != unwinder->architecture->elf_machine)
        return NULL;
    if (which == OF_BINARY) {
        text_add(&source->binary_path, binary->path);
        TRY(text_error(&source->binary_path));
        TRY(binary_place_segments(source, binary));
    } else {
        source->build_id = binary->build_id;
        TRY(locate_debug_file(locator, mapped->path, binary, source, &debug));
        if (!debug || !elf_file_debug_section(debug, "frame"))
            return NULL;
    }
    return rule_cache_hold(source, locator->store->cache, debug ? debug : binary,
                           unwinder->architecture, &unwound->tables[which]);
}

static pconv_error *get_table(struct unwinder *unwinder, uint32_t file, int which,
                              struct rule_cache **table)
{
    struct unwound_file *unwound = &unwinder->files[file];
    pconv_error *error = NULL;
    pthread_mutex_lock(&unwound->lock);
    if (!unwound->is_tried[which])
        error = source_absorb(
            &unwound->source,
            open_table(unwinder, &unwinder->history->files.files.items[file], unwound, which));
    unwound->is_tried[which] = true;
    *table = unwound->tables[which];
    pthread_mutex_unlock(&unwound->lock);
    return error;
}

static pconv_error *find_in_file(struct unwinder *unwinder, const struct region *region,
                                 uint64_t address, const struct rule **rule)
{
    uint32_t kind = unwinder->history->files.files.items[region->file].kind;
    uint64_t offset = region_offset_of(region, address);
    for (int which = OF_BINARY; which < TABLES && !*rule && (kind == CODE_ELF || kind == CODE_VDSO);
         which++) {
        struct rule_cache *table;
        TRY(get_table(unwinder, region->file, which, &table));
        if (!table)
            break;
        uint64_t linked;
        if (source_address_of(&unwinder->files[region->file].source, offset, &linked))
            TRY(rule_cache_find(table, linked, rule));
    }
    return NULL;
}

pconv_error *unwinder_rule_in_region(struct unwinder *unwinder, uint32_t region, uint64_t address,
                                     const struct rule **rule)
{
    *rule = NULL;
    TRY(find_in_file(unwinder, &unwinder->history->regions.items[region], address, rule));
    if (!*rule)
        *rule = unwinder->architecture->by_frame_pointer;
    return NULL;
}

/* Its addresses are relative, as if it followed the code at the next multiple of 8. */
static pconv_error *compile_jit_rule(struct unwinder *unwinder, const struct jit_code *code,
                                     bool swap, uint64_t offset, const struct rule **rule)
{
    struct synthetic_section sections[CFI_SECTIONS] = {
        [CFI_EH_FRAME] = {NULL, cursor_over(code->unwinding->eh_frame, code->unwinding->size, swap),
                          code->start + ((code->size + UINT64_C(7)) & ~UINT64_C(7))},
    };
    SCOPED(cfi_close) struct cfi cfi = {0};
    TRY(cfi_open(&cfi, unwinder->architecture, swap, sections));
    pthread_mutex_lock(&unwinder->jit_lock);
    pconv_error *error =
        cfi_compile(&cfi, unwinder->architecture, code->start + offset, &unwinder->jit_rules, rule);
    pthread_mutex_unlock(&unwinder->jit_lock);
    return error;
}

pconv_error *unwinder_rule_in_jit(struct unwinder *unwinder, struct jit_hit hit, uint64_t address,
                                  const struct rule **rule)
{
    const struct jit_code *code = jit_index_code(unwinder->jit, hit);
    *rule = NULL;
    if (code->unwinding)
        TRY(compile_jit_rule(unwinder, code,
                             unwinder->jit->sources.items[hit.source].table->header.swap,
                             address - code->start, rule));
    if (!*rule && unwinder->architecture->in_python_trampoline && jit_is_python(code))
        *rule = unwinder->architecture->in_python_trampoline(address - code->start, code->size);
    if (!*rule)
        *rule = unwinder->architecture->by_frame_pointer;
    return NULL;
}

pconv_error *unwinder_used_wrong_file(struct unwinder *unwinder, uint32_t file, bool *is_wrong)
{
    const struct mapped_file *mapped = &unwinder->history->files.files.items[file];
    struct unwound_file *unwound = &unwinder->files[file];
    *is_wrong = false;
    if (!unwound->tables[OF_BINARY] || !mapped->return_count)
        return NULL;
    struct unwound_file again = {0};
    pconv_error *error =
        source_absorb(&again.source, open_table(unwinder, mapped, &again, OF_BINARY));
    *is_wrong = !again.tables[OF_BINARY] || !same_text(text_string(&again.source.binary_path),
                                                       text_string(&unwound->source.binary_path));
    source_close(&again.source);
    return error;
}
