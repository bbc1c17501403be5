#include "symbolize/chains/recorded_code.h"

#include "symbols/elf/binary.h"
#include "symbols/kernel/vdso.h"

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
        elf_file_close(&code->files[i].elf);
        free(code->files[i].window);
    }
    free(code->files);
}

/* Naming reports what goes wrong with a file, so here that only leaves it closed. */
static pconv_error *open_file(struct recorded_code *code, uint32_t id)
{
    const struct mapped_file *mapped = &code->capture->code.history.files.files.items[id];
    struct code_file *file = &code->files[id];
    file->holder.build_id = mapped->build_id;
    return source_absorb(&file->holder,
                         (mapped->kind == CODE_VDSO ? vdso_locate : binary_locate)(
                             &file->holder, &code->capture->code.locator, mapped, &file->elf));
}

pconv_error *recorded_code_load(struct recorded_code *code, uint32_t id)
{
    struct code_file *file = &code->files[id];
    file->source = &code->capture->code.sources[id].source;
    if (!file->source->placements.count)
        return NULL;
    TRY(open_file(code, id));
    const struct elf_file *elf = file->elf;
    const struct architecture *architecture =
        elf ? architecture_of_elf(elf->header.e_machine) : NULL;
    if (!architecture || elf->header.e_ident[EI_CLASS] != ELFCLASS64)
        return NULL;
    file->machine = elf->header.e_machine;
    struct cache_key key = cache_key_of_file(&rule_cache_kind, &elf->status, &elf->build_id);
    void *rules = NULL;
    TRY(source_absorb(&file->holder,
                      source_hold(&file->holder, code->capture->code.locator.store->cache, &key,
                                  &(struct unwind_file){elf, architecture}, &rules)));
    file->rules = rules;
    return NULL;
}

void recorded_code_put_aside(struct recorded_code *code, uint32_t id)
{
    code->files[id].is_put_aside = true;
    if (!code->files[id].rules || code->kept_open++ >= MOST_OPEN_FILES)
        elf_file_close(&code->files[id].elf);
}

bool recorded_code_place(const struct recorded_code *code, const struct raw_frame *raw,
                         struct code_place *place)
{
    if (!raw || raw->jit != NO_ID || raw->region == NO_ID)
        return false;
    const struct region *region = &code->capture->code.history.regions.items[raw->region];
    const struct code_file *file = &code->files[region->file];
    uint64_t offset = raw_frame_target(raw) - region->start + region->offset;
    if (!file->rules)
        return false;
    VEC_EACH (placement, &file->source->placements) {
        if (offset >= placement->offset && offset < placement->end) {
            *place =
                (struct code_place){offset - placement->offset + placement->address, region->file};
            return true;
        }
    }
    return false;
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

static bool window_holds(const struct code_file *file, uint64_t address, size_t size)
{
    uint64_t into = address - file->window_start;
    return file->window && into <= file->window_size && size <= file->window_size - into;
}

static pconv_error *move_window(struct recorded_code *code, struct code_place place, size_t size)
{
    struct code_file *file = &code->files[place.file];
    if (!file->elf) {
        if (code->reopened)
            elf_file_close(&code->reopened->elf);
        code->reopened = file;
        TRY(open_file(code, (uint32_t)place.file));
    }
    free(file->window);
    file->window = NULL;
    file->window_start = place.address;
    file->window_size = file->is_put_aside ? size : MAX(size, WINDOW_SIZE);
    if (!file->elf)
        return NULL;
    pconv_error *error =
        elf_file_load_at(file->elf, place.address, &file->window, &file->window_size);
    if (error)
        file->window_size = 0;
    return source_absorb(&file->holder, error);
}

pconv_error *recorded_code_read(struct recorded_code *code, struct code_place place, size_t size,
                                const uint8_t **bytes)
{
    const struct code_file *file = &code->files[place.file];
    if (!window_holds(file, place.address, size))
        TRY(move_window(code, place, size));
    *bytes = window_holds(file, place.address, size)
                 ? (const uint8_t *)file->window + (place.address - file->window_start)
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
