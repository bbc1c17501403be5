/*
 * A kernel address inside a mapping is hidden by moving the mapping. Any other is called bare here:
 * it may be a location's offset, a function's name or a label. All bare addresses are listed first,
 * because their stand-ins depend on each other. Then they are replaced.
 */
#include "transform/kernel_addresses.h"

#include "base/scan.h"
#include "base/sort.h"
#include "model/stand_ins.h"

#include <inttypes.h>
#include <stdio.h>

#define PAGE_MASK UINT64_C(0xfff)
/* Old versions of perf extend a mapping beyond this size, to an end that reveals its start. */
#define LARGEST_IMAGE (UINT64_C(128) << 20)
#define X86_MODULES UINT64_C(0xffffffffc0000000)

typedef VEC(uint64_t) address_list;

struct hiding {
    struct profile *profile;
    uint64_t anchor;           /* where the only input had the kernel; 0 if that is not known */
    address_list maybe_kernel; /* bare addresses that may be the kernel's own code */
    address_list pages;        /* of all bare addresses */
    uint64_t floating_start, floating_end;
};

static void hiding_deinit(struct hiding *hiding)
{
    free(hiding->maybe_kernel.items);
    free(hiding->pages.items);
}

/* The address of offset 0. Where it is 0, the mapping's offsets are bare addresses. */
static uint64_t base_of(const struct mapping *mapping)
{
    return mapping->start - mapping->offset;
}

static uint64_t base_of_location(const struct profile *profile, const struct location *location)
{
    return location->mapping == NO_ID ? 0 : base_of(&profile->mappings.items[location->mapping]);
}

static bool is_in_kernel(const struct profile *profile, const struct location *location)
{
    const struct module *module = profile_module_of(profile, location);
    return location->kind == FRAME_KERNEL || (module && module->kind == FRAME_KERNEL) ||
           looks_like_kernel_address(base_of_location(profile, location) + location->offset);
}

static bool has_bare_address(const struct profile *profile, const struct location *location)
{
    return location->offset && is_in_kernel(profile, location) &&
           !base_of_location(profile, location);
}

/* In collapsed text, a frame whose symbol was not found has its address for a name. */
static bool is_named_by_address(const struct profile *profile, uint32_t name, uint64_t *address)
{
    char *digits = (char *)profile_text(profile, name);
    return starts_with(digits, "0xff") && scan_hex(&digits, address) && !*digits &&
           looks_like_kernel_address(*address);
}

static pconv_error *note_bare(struct hiding *hiding, uint64_t address, bool may_be_kernel)
{
    if (may_be_kernel && address < X86_MODULES &&
        (!address_is_stand_in(address) || address_is_floating(address)))
        TRY(vec_push(&hiding->maybe_kernel, address));
    return vec_push(&hiding->pages, address & ~PAGE_MASK);
}

/* Far beyond a mapping's start lies other code, and its distance from that start is secret too. */
static void unmap_strays(struct profile *profile)
{
    VEC_EACH (location, &profile->locations) {
        uint64_t base = base_of_location(profile, location);
        if (base && location->offset >= LARGEST_IMAGE && is_in_kernel(profile, location)) {
            location->offset += base;
            location->mapping = location->module = NO_ID;
        }
    }
}

static pconv_error *list_bare_addresses(struct hiding *hiding)
{
    const struct profile *profile = hiding->profile;
    bool has_anchor = false;
    VEC_EACH (mapping, &profile->mappings) {
        if (!profile->modules.items[mapping->module].anchor || !base_of(mapping))
            continue;
        has_anchor = true;
        hiding->anchor = profile->inputs > 1 ? 0 : base_of(mapping);
    }
    /* Several inputs may be of several boots, which no one slide would fit. */
    bool may_float = !has_anchor && profile->inputs <= 1;
    VEC_EACH (location, &profile->locations) {
        const struct module *module = profile_module_of(profile, location);
        if (has_bare_address(profile, location))
            TRY(note_bare(
                hiding, location->offset,
                may_float && location->kind == FRAME_KERNEL &&
                    (!module || starts_with(profile_text(profile, module->path), "[kernel"))));
    }
    uint64_t address;
    VEC_EACH (function, &profile->functions)
        if (is_named_by_address(profile, function->name, &address))
            TRY(note_bare(hiding, address, may_float));
    VEC_EACH (label, &profile->labels)
        if (label->is_pointer)
            TRY(note_bare(hiding, (uint64_t)label->number, false));
    return NULL;
}

/* The kernel's code lies within one aligned gigabyte. Choose the one with the most addresses. */
static pconv_error *choose_floating(struct hiding *hiding)
{
    TRY(vec_sort_by_key(&hiding->maybe_kernel));
    const uint64_t *addresses = hiding->maybe_kernel.items;
    size_t count = hiding->maybe_kernel.count, most = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && addresses[end] / FLOATING_SIZE == addresses[first] / FLOATING_SIZE)
            end++;
        if (end - first <= most)
            continue;
        most = end - first;
        hiding->floating_start = addresses[first] - addresses[first] % SLIDE_STEP;
        hiding->floating_end = addresses[end - 1] + 1;
    }
    return NULL;
}

static pconv_error *number_pages(address_list *pages)
{
    TRY(vec_sort_by_key(pages));
    size_t distinct = 0;
    VEC_EACH (page, pages)
        if (!distinct || pages->items[distinct - 1] != *page)
            pages->items[distinct++] = *page;
    pages->count = distinct;
    return NULL;
}

static uint64_t linked_base(uint64_t anchor)
{
    return LINKED_KERNEL + (anchor & PAGE_MASK);
}

static uint64_t stand_in_for(const struct hiding *hiding, uint64_t address)
{
    if (hiding->anchor && address - hiding->anchor < LARGEST_IMAGE)
        return address - hiding->anchor + linked_base(hiding->anchor);
    if (address >= hiding->floating_start && address < hiding->floating_end)
        return address - hiding->floating_start + FLOATING_KERNEL;
    /* Every second page stays unused, so that the byte after a call never lands in another's
     * page. */
    uint64_t page = 2 * vec_count_up_to(&hiding->pages, address);
    return NUMBERED_PAGES + page * (PAGE_MASK + 1) + (address & PAGE_MASK);
}

/* If the kernel's mapping ends where a module starts, its size reveals their distance. */
static pconv_error *hide_sizes(struct profile *profile)
{
    AUTO_FREE address_list starts = {0};
    VEC_EACH (mapping, &profile->mappings)
        if (!profile->modules.items[mapping->module].anchor)
            TRY(vec_push(&starts, mapping->start));
    TRY(vec_sort_by_key(&starts));
    VEC_EACH (mapping, &profile->mappings) {
        const struct module *module = &profile->modules.items[mapping->module];
        uint64_t end = mapping->start + mapping->size;
        size_t before = vec_count_up_to(&starts, end);
        bool ends_at_module = module->anchor && before && starts.items[before - 1] == end;
        if (module->kind == FRAME_KERNEL && (mapping->size > LARGEST_IMAGE || ends_at_module))
            mapping->size = FLOATING_SIZE;
    }
    return NULL;
}

static pconv_error *move_mappings(struct profile *profile, const bool *has_kernel_code)
{
    AUTO_FREE struct extent {
        uint64_t first, last;
    } *extents = calloc(profile->mappings.count + 1, sizeof *extents);
    TRY_ALLOC(extents);
    VEC_EACH (location, &profile->locations) {
        if (location->mapping == NO_ID || !location->offset)
            continue;
        struct extent *extent = &extents[location->mapping];
        extent->first = extent->first ? MIN(extent->first, location->offset) : location->offset;
        extent->last = MAX(extent->last, location->offset);
    }
    TRY(hide_sizes(profile));
    for (size_t id = 0; id < profile->mappings.count; id++) {
        struct mapping *mapping = &profile->mappings.items[id];
        const struct module *module = &profile->modules.items[mapping->module];
        uint64_t base = base_of(mapping);
        if (module->kind != FRAME_KERNEL && !has_kernel_code[id])
            continue;
        if (!base) {
            mapping->start = mapping->offset = extents[id].first & ~PAGE_MASK;
            mapping->size = (extents[id].last | PAGE_MASK) + 1 - mapping->start;
        } else if (module->anchor) {
            mapping->start = linked_base(base) + mapping->offset;
        } else {
            mapping->start = MOVED_MODULES + ((uint64_t)mapping->module << 32) +
                             (base & PAGE_MASK) + mapping->offset;
        }
    }
    return NULL;
}

static pconv_error *move_code(const struct hiding *hiding)
{
    struct profile *profile = hiding->profile;
    AUTO_FREE bool *is_moved = calloc(profile->locations.count + 1, sizeof *is_moved);
    AUTO_FREE bool *has_kernel_code = calloc(profile->mappings.count + 1, sizeof(bool));
    TRY_ALLOC(is_moved && has_kernel_code);
    for (size_t id = 0; id < profile->locations.count; id++) {
        struct location *location = &profile->locations.items[id];
        if (!(is_moved[id] = is_in_kernel(profile, location)))
            continue;
        if (location->mapping != NO_ID)
            has_kernel_code[location->mapping] = true;
        if (has_bare_address(profile, location))
            location->offset = stand_in_for(hiding, location->offset);
    }
    TRY(move_mappings(profile, has_kernel_code));
    VEC_EACH (frame, &profile->frames) {
        const struct location *location = &profile->locations.items[frame->location];
        if (frame->address && is_moved[frame->location])
            frame->address =
                base_of_location(profile, location) + location->offset + frame->is_return;
    }
    return NULL;
}

/* This leaves each location's `written` text alone, so collapsed output repeats its input. */
static pconv_error *move_names(const struct hiding *hiding)
{
    struct profile *profile = hiding->profile;
    uint64_t address;
    VEC_EACH (function, &profile->functions) {
        if (!is_named_by_address(profile, function->name, &address))
            continue;
        char name[sizeof "0x" + 16];
        snprintf(name, sizeof name, "0x%" PRIx64, stand_in_for(hiding, address));
        TRY(pool_intern(&profile->strings, name, &function->name));
        function->label = function->unique_name = function->name;
        function->system_name = 0;
    }
    return NULL;
}

pconv_error *profile_hide_kernel_addresses(struct profile *profile)
{
    SCOPED(hiding_deinit) struct hiding hiding = {profile};
    unmap_strays(profile);
    TRY(list_bare_addresses(&hiding));
    TRY(choose_floating(&hiding));
    TRY(number_pages(&hiding.pages));
    VEC_EACH (label, &profile->labels)
        if (label->is_pointer)
            label->number = (int64_t)stand_in_for(&hiding, (uint64_t)label->number);
    TRY(move_names(&hiding));
    return move_code(&hiding);
}
