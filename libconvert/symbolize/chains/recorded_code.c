#include "symbolize/chains/recorded_code.h"

#include "symbols/elf/binary.h"

#define MOST_OPEN_FILES 32
#define WINDOW_SIZE ((size_t)2 << 10)

pconv_error *recorded_code_init(struct recorded_code *code, struct capture *capture)
{
    code->capture = capture;
    TRY_ALLOC(code->files =
                  calloc(capture->code.history.files.files.count + 1, sizeof *code->files));
    return NULL;
}

void recorded_code_deinit(struct recorded_code *code)
{
    for (size_t i = 0; code->files && i < code->capture->code.history.files.files.count; i++) {
        source_close(&code->files[i].holder);
        code_window_deinit(&code->files[i].window);
    }
    free(code->files);
}

pconv_error *recorded_code_load(struct recorded_code *code, uint32_t id)
{
    struct code_file *file = &code->files[id];
    file->source = &code->capture->code.sources[id].source;
    if (!file->source->placements.count)
        return NULL;
    TRY(binary_reopen(file->source, &file->window.binary));
    const struct elf_file *elf = file->window.binary;
    const struct architecture *architecture =
        elf ? architecture_of_elf(elf->header.e_machine) : NULL;
    if (!architecture || elf->header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    file->machine = elf->header.e_machine;
    return source_absorb(&file->holder,
                         rule_cache_hold(&file->holder, code->capture->code.locator.store->cache,
                                         elf, architecture, &file->rules));
}

void recorded_code_put_aside(struct recorded_code *code, uint32_t id)
{
    code->files[id].is_put_aside = true;
    if (!code->files[id].rules || code->kept_open++ >= MOST_OPEN_FILES)
        elf_file_close(&code->files[id].window.binary);
}

bool recorded_code_place(const struct recorded_code *code, const struct raw_frame *raw,
                         struct code_place *place)
{
    if (!raw || raw->jit != NO_ID || raw->region == NO_ID)
        return false;
    const struct region *region = &code->capture->code.history.regions.items[raw->region];
    const struct code_file *file = &code->files[region->file];
    uint64_t offset = region_offset_of(region, raw_frame_target(raw));
    place->file = region->file;
    return file->rules && source_address_of(file->source, offset, &place->address);
}

static bool frame_in_region(const struct history *history, uint32_t id, uint64_t file,
                            uint64_t offset, struct raw_frame *raw)
{
    const struct region *region = &history->regions.items[id];
    *raw = (struct raw_frame){offset - region->offset + region->start, id, NO_ID, SIDE_USER};
    return region->file == file && offset - region->offset < region->end - region->start;
}

bool recorded_code_frame_at(const struct recorded_code *code, struct code_place place,
                            const struct raw_frame *neighbour, struct raw_frame *raw)
{
    const struct history *history = &code->capture->code.history;
    uint64_t offset = UINT64_MAX;
    VEC_EACH (placement, &code->files[place.file].source->placements)
        if (place.address - placement->address < placement->end - placement->offset)
            offset = place.address - placement->address + placement->offset;
    if (frame_in_region(history, neighbour->region, place.file, offset, raw))
        return true;
    for (uint32_t space = history->regions.items[neighbour->region].space; space != NO_ID;
         space = history->spaces.items[space].parent) {
        const struct range_history *regions = &history->spaces.items[space].regions;
        for (size_t i = regions->ranges.count; i-- > 0;)
            if (frame_in_region(history, regions->ranges.items[i].value, place.file, offset, raw))
                return true;
    }
    return false;
}

static bool window_holds(const struct code_window *window, uint64_t address, size_t size)
{
    uint64_t into = address - window->start;
    return window->bytes && into <= window->size && size <= window->size - into;
}

pconv_error *recorded_code_read(struct recorded_code *code, struct code_place place, size_t size,
                                const uint8_t **bytes)
{
    struct code_file *file = &code->files[place.file];
    struct code_window *window = &file->window;
    if (!window_holds(window, place.address, size)) {
        if (!window->binary) {
            if (code->reopened)
                elf_file_close(&code->reopened->window.binary);
            code->reopened = file;
        }
        size_t wanted = file->is_put_aside ? size : MAX(size, WINDOW_SIZE);
        TRY(source_absorb(&file->holder,
                          source_read_code(file->source, place.address, wanted, window)));
    }
    *bytes = window_holds(window, place.address, size)
                 ? (const uint8_t *)window->bytes + (place.address - window->start)
                 : NULL;
    return NULL;
}

pconv_error *recorded_code_call_before(struct recorded_code *code, const struct raw_frame *raw,
                                       struct call *call)
{
    struct code_place place;
    *call = (struct call){0};
    if (!raw->is_return || !recorded_code_place(code, raw, &place))
        return NULL;
    place.address++;
    /* A call may be the first instruction of its segment, with no bytes before it. */
    uint8_t before[LONGEST_CALL] = {0};
    const uint8_t *bytes = NULL;
    for (size_t size = LONGEST_CALL; size >= 2 && !bytes; size--) {
        TRY(recorded_code_read(code, (struct code_place){place.address - size, place.file}, size,
                               &bytes));
        if (bytes)
            memcpy(before + LONGEST_CALL - size, bytes, size);
    }
    *call = instructions_call_before(code->files[place.file].machine, before);
    return NULL;
}
