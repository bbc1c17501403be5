#include "symbols/elf/code_evidence.h"

#include "io/file.h"
#include "symbols/instructions.h"

/* More would not change the verdict, and each costs a read. */
#define MOST_SITES 2048

static bool overlaps_code(const struct elf_file *file, uint64_t start, uint64_t end)
{
    VEC_EACH (segment, &file->loads)
        if ((segment->p_flags & PF_X) && segment->p_offset < end &&
            start < saturating_add(segment->p_offset, segment->p_filesz))
            return true;
    return false;
}

bool code_overlaps_mapping(const struct elf_file *file, const struct mapped_file *mapped)
{
    return overlaps_code(file, mapped->map_offset,
                         saturating_add(mapped->map_offset, mapped->map_size));
}

static uint64_t round_up(uint64_t size, uint64_t page)
{
    return saturating_add(size, page - 1) & -page;
}

/*
 * A mapping starts with a segment and ends with one. The two differ where a loader first maps the
 * whole span of the file, and where the kernel joins neighbours that have the same protection.
 */
static bool spans_segments(const struct elf_file *file, const struct mapped_file *mapped,
                           const GElf_Phdr *first, uint64_t page)
{
    if ((first->p_offset & -page) != mapped->map_offset)
        return false;
    uint64_t end = (first->p_vaddr & -page) + mapped->map_size;
    for (const GElf_Phdr *last = first; last <= vec_last(&file->loads); last++)
        if (end == round_up(last->p_vaddr + last->p_filesz, page) ||
            end == round_up(last->p_vaddr + last->p_memsz, page))
            return true;
    return false;
}

static bool lies_in_segment(const struct mapped_file *mapped, const GElf_Phdr *segment,
                            uint64_t page)
{
    return mapped->map_offset >= (segment->p_offset & -page) &&
           saturating_add(mapped->map_offset, mapped->map_size) <=
               round_up(saturating_add(segment->p_offset, segment->p_filesz), page);
}

bool code_explains_mapping(const struct elf_file *file, const struct mapped_file *mapped)
{
    /* Real files have a handful, and the search is quadratic. */
    const size_t most_segments = 256;
    for (uint64_t page = 4 << 10; page <= 64 << 10; page *= 4) {
        if ((mapped->map_start | mapped->map_offset | mapped->map_size) % page)
            break;
        /* Some programs map a file whole, and are their own loader. */
        if (!mapped->map_offset &&
            mapped->map_size == round_up((uint64_t)file->status.st_size, page))
            return true;
        for (size_t i = 0; i < MIN(file->loads.count, most_segments); i++) {
            const GElf_Phdr *segment = &file->loads.items[i];
            if (spans_segments(file, mapped, segment, page) ||
                (mapped->is_in_pieces && lies_in_segment(mapped, segment, page)))
                return true;
        }
    }
    return false;
}

static pconv_error *follows_call(const struct elf_file *file, uint64_t offset, bool *follows)
{
    uint8_t bytes[LONGEST_CALL];
    size_t got = 0;
    if (offset >= sizeof bytes && overlaps_code(file, offset - 1, offset) &&
        offset <= (uint64_t)file->status.st_size)
        TRY(file_read_some(file->fd, file->path, offset - sizeof bytes, bytes, sizeof bytes, &got));
    *follows = false;
    if (got != sizeof bytes)
        return NULL;
    struct call call = instructions_call_before(file->header.e_machine, bytes);
    *follows = call.may_be_direct || call.may_be_indirect;
    return NULL;
}

pconv_error *code_tally_calls(const struct elf_file *file, const struct mapped_file *mapped,
                              uint64_t origin, struct call_tally *tally)
{
    *tally = (struct call_tally){0};
    if (!instructions_are_known(file->header.e_machine))
        return NULL;
    for (size_t i = 0; i < mapped->return_count; i += 1 + mapped->return_count / MOST_SITES) {
        const struct return_site *site = &mapped->returns[i];
        bool fits;
        TRY(follows_call(file, origin + site->offset, &fits));
        tally->sites++;
        tally->uses += site->uses;
        tally->misfit_sites += !fits;
        tally->misfit_uses += fits ? 0 : site->uses;
    }
    return NULL;
}
