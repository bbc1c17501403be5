#include "symbols/kernel/fit.h"

#include "symbols/elf/code_evidence.h"
#include "symbols/elf/symtab.h"

#define OTHER_SIZE "its kernel has another size than the recorded one"

/* perf maps the kernel up to one of these, depending on its version. */
static const char *const end_symbols[] = {"_etext", "_edata"};

static uint64_t recorded_size(const struct mapped_file *kernel)
{
    return kernel->map_offset + kernel->map_size;
}

bool kallsyms_has_extent(const struct mapped_file *kernel, const struct kallsyms *kallsyms)
{
    uint64_t anchor = kallsyms_address_of(kallsyms, kernel->symbol);
    for (size_t i = 0; anchor && i < COUNT_OF(end_symbols); i++)
        if (anchor + recorded_size(kernel) == kallsyms_address_of(kallsyms, end_symbols[i]))
            return true;
    return false;
}

/* `ends` has the distances of the end symbols from the anchor, and 0 for one that is missing. */
static bool has_other_size(const struct locator *locator, const uint64_t *ends)
{
    const struct mapped_file *kernel = locator->kernel;
    uint64_t size = recorded_size(kernel);
    if (!ends[0] || size == ends[0] || size == ends[1])
        return false;
    /* Old versions of perf let the mapping run on to the first module, or to the top. */
    VEC_EACH (file, &locator->files->files)
        if (file->kind == CODE_KERNEL_MODULE && file->address == kernel->address + size)
            return false;
    /* Without CONFIG_KALLSYMS_ALL a list has no _edata, but then perf found none either. */
    const uint64_t most_growth = 8;
    return size / most_growth < MAX(ends[0], ends[1]);
}

/*
 * Many kernels round their size up to 2 MiB, so two builds can have the same size. Those kernels
 * also put padding, with symbols named __pfx_*, before each function. No call returns into padding,
 * so return addresses that land there show that the list is of another build.
 */
bool kallsyms_pads_returns(const struct mapped_file *kernel, const struct kallsyms *kallsyms,
                           uint64_t anchor)
{
    size_t in_padding = 0;
    for (size_t i = 0; i < kernel->return_count; i++) {
        uint64_t address = anchor + kernel->returns[i].offset;
        const struct symbol *symbol = symbol_table_find(&kallsyms->table, address);
        in_padding += symbol && address > symbol->start && starts_with(symbol->name, "__pfx_");
    }
    return in_padding >= 2 && in_padding >= kernel->return_count / 200;
}

static bool has_other_functions(const struct kallsyms *kallsyms, uint64_t anchor,
                                const struct kallsyms *known, uint64_t known_anchor)
{
    size_t compared = 0, differing = 0;
    VEC_EACH (symbol, &kallsyms->table.symbols) {
        uint64_t address = symbol->start - anchor + known_anchor;
        const struct symbol *there =
            symbol->group ? NULL : symbol_table_find(&known->table, address);
        compared += there != NULL;
        differing += there && there->start != address;
    }
    return differing > compared / 100;
}

const char *kallsyms_find_misfit(const struct locator *locator, const struct kallsyms *kallsyms,
                                 const struct kallsyms *known)
{
    const struct mapped_file *kernel = locator->kernel;
    uint64_t anchor = kernel && kernel->address ? kallsyms_address_of(kallsyms, kernel->symbol) : 0;
    if (!anchor)
        return NULL;
    uint64_t ends[COUNT_OF(end_symbols)];
    for (size_t i = 0; i < COUNT_OF(end_symbols); i++)
        ends[i] = MAX(kallsyms_address_of(kallsyms, end_symbols[i]), anchor) - anchor;
    if (has_other_size(locator, ends))
        return OTHER_SIZE;
    if (kallsyms_pads_returns(kernel, kallsyms, anchor))
        return "it puts recorded return addresses between its functions";
    uint64_t known_anchor = known ? kallsyms_address_of(known, kernel->symbol) : 0;
    if (known_anchor && has_other_functions(kallsyms, anchor, known, known_anchor))
        return "its functions lie elsewhere than those of this machine's kernel, which has the "
               "recording's build id";
    return NULL;
}

pconv_error *vmlinux_find_misfit(const struct locator *locator, const struct elf_file *vmlinux,
                                 uint64_t anchor, const char **misfit)
{
    uint64_t ends[COUNT_OF(end_symbols)] = {0};
    for (size_t i = 0; i < COUNT_OF(end_symbols); i++)
        if (symtab_address_of(vmlinux, end_symbols[i], &ends[i]))
            ends[i] = MAX(ends[i], anchor) - anchor;
    *misfit = has_other_size(locator, ends) ? OTHER_SIZE : NULL;
    VEC_EACH (segment, &vmlinux->loads) {
        if (*misfit || !elf_file_has_code(vmlinux) ||
            anchor - segment->p_vaddr >= segment->p_filesz)
            continue;
        struct call_tally calls;
        TRY(code_tally_calls(vmlinux, locator->kernel,
                             segment->p_offset + anchor - segment->p_vaddr, &calls));
        /* A running kernel patches its calls, and its stacks hold interrupted addresses too. */
        if (calls.misfit_uses > calls.uses / 2)
            *misfit = "the recorded return addresses do not follow calls in it";
    }
    return NULL;
}
