#include "symbols/kernel/floating.h"

#include "model/kernel_names.h"
#include "model/stand_ins.h"
#include "symbols/kernel/fit.h"

static bool fits_at(const struct locator *locator, const struct kallsyms *kallsyms, uint64_t place)
{
    const struct origin *origin = locator->origin;
    uint64_t shift = place - FLOATING_KERNEL;
    size_t roots = 0, entries = 0;
    for (; roots < COUNT_OF(origin->kernel_roots) && origin->kernel_roots[roots]; roots++) {
        const struct symbol *symbol =
            symbol_table_find(&kallsyms->table, origin->kernel_roots[roots] + shift - 1);
        entries += symbol && kernel_name_is_entry(symbol->name);
    }
    return 2 * entries > roots && !kallsyms_pads_returns(locator->kernel, kallsyms, shift);
}

uint64_t floating_kernel_place(const struct locator *locator, const struct kallsyms *kallsyms)
{
    uint64_t text = kallsyms_address_of(kallsyms, "_stext"), found = 0;
    uint64_t size = kallsyms_address_of(kallsyms, "_etext") - text;
    if (!text || size > FLOATING_SIZE)
        return 0;
    for (uint64_t step = 0; step < size + SLIDE_STEP; step += SLIDE_STEP) {
        uint64_t place = text - text % SLIDE_STEP + step;
        if (!fits_at(locator, kallsyms, place))
            continue;
        if (found)
            return 0;
        found = place;
    }
    return found;
}
