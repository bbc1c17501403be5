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
        elf_file_close(&code->files[i].binary);
    }
    free(code->files);
}

pconv_error *recorded_code_load(struct recorded_code *code, uint32_t id)
{
    struct code_file *file = &code->files[id];
    file->source = &code->capture->code.sources[id].source;
    if (!file->source->placements.count)
        return NULL;
    TRY(binary_reopen(file->source, &file->binary));
    const struct elf_file *elf = file->binary;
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
    if (!code->files[id].rules || code->kept_open++ >= MOST_OPEN_FILES)
        elf_file_close(&code->files[id].binary);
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

static pconv_error *move_window(struct code_view *view, struct code_place place, size_t size)
{
    const struct code_file *file = &view->code->files[place.file];
    if (!file->binary && view->file_reopened != place.file) {
        elf_file_close(&view->reopened);
        view->file_reopened = place.file;
    }
    view->file_in_window = place.file;
    view->window.binary = file->binary ? file->binary : view->reopened;
    pconv_error *error = source_read_code(file->source, place.address, size, &view->window);
    if (!file->binary)
        view->reopened = view->window.binary;
    view->window.binary = NULL;
    if (error_is_of_machine(error))
        return error;
    pconv_error_free(error); /* a damaged file is reported when its frames are named */
    return NULL;
}

pconv_error *code_view_read(struct code_view *view, struct code_place place, size_t size,
                            const uint8_t **bytes)
{
    const struct code_window *window = &view->window;
    if (view->file_in_window != place.file || !window_holds(window, place.address, size))
        TRY(move_window(view, place, view->reads_ahead ? MAX(size, WINDOW_SIZE) : size));
    *bytes = window_holds(window, place.address, size)
                 ? (const uint8_t *)window->bytes + (place.address - window->start)
                 : NULL;
    return NULL;
}

pconv_error *code_view_call_before(struct code_view *view, const struct raw_frame *raw,
                                   struct call *call)
{
    const struct recorded_code *code = view->code;
    struct code_place place;
    *call = (struct call){0};
    if (!raw->is_return || !recorded_code_place(code, raw, &place))
        return NULL;
    place.address++;
    /* A call may be the first instruction of its segment, with no bytes before it. */
    uint8_t before[LONGEST_CALL] = {0};
    const uint8_t *bytes = NULL;
    for (size_t size = LONGEST_CALL; size >= 2 && !bytes; size--) {
        TRY(code_view_read(view, (struct code_place){place.address - size, place.file}, size,
                           &bytes));
        if (bytes)
            memcpy(before + LONGEST_CALL - size, bytes, size);
    }
    *call = instructions_call_before(code->files[place.file].machine, before);
    return NULL;
}

void code_view_deinit(struct code_view *view)
{
    code_window_deinit(&view->window);
    elf_file_close(&view->reopened);
}
