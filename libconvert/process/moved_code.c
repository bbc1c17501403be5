#include "process/moved_code.h"

#define HUGE_PAGE (UINT64_C(2) << 20)

static struct region *region_at(const struct history *history, const struct space *space,
                                size_t position)
{
    return &history->regions.items[space->regions.ranges.items[position].value];
}

static struct mapped_file *file_of(const struct history *history, const struct region *region)
{
    return history_file(history, region->file);
}

/* The program is the first region: exec maps it first, and a maps file lists it first. */
static const struct region *program_of(const struct history *history, const struct space *space)
{
    while (space->parent != NO_ID)
        space = &history->spaces.items[space->parent];
    return space->regions.ranges.count ? region_at(history, space, 0) : NULL;
}

static bool is_memfd(const struct mapped_file *file)
{
    return starts_with(file->path, MEMFD_PREFIX);
}

static void classify_memfds(struct history *history)
{
    VEC_EACH (file, &history->files.files)
        if (file->kind == CODE_ELF && is_memfd(file) && !file->build_id.size)
            file->kind = CODE_ANONYMOUS;
    for (size_t id = KERNEL_SPACE + 1; id < history->spaces.count; id++) {
        const struct region *program = program_of(history, &history->spaces.items[id]);
        /* Only mappings from the kernel, which have an inode, surely start with the program. */
        if (program && is_memfd(file_of(history, program)) && file_of(history, program)->inode)
            file_of(history, program)->kind = CODE_ELF;
    }
    VEC_EACH (region, &history->regions)
        if (region->file != NO_ID && file_of(history, region)->kind == CODE_ANONYMOUS)
            region->offset = region->start;
}

/* libhugetlbfs copies to a file of its own, which it has deleted by the time that it maps it. */
static bool may_hold_copy(const struct mapped_file *file)
{
    return file->kind == CODE_ANONYMOUS ||
           (file->kind == CODE_ELF && strstr(file_name_of(file->path), "hugetlbfs"));
}

static bool overlaps(const struct region *a, const struct region *b)
{
    return a->start < b->end && b->start < a->end;
}

/*
 * If the text was moved before the recording began, the rest of it is mapped right beside the copy.
 * The file's data follows its text, so no other code can lie there.
 */
static bool adjoins(const struct region *copy, const struct region *text)
{
    return copy->start == text->end ||
           (copy->end == text->start && copy->end - copy->start <= text->offset);
}

static void give_back(struct history *history, struct region *copy, const struct region *text)
{
    /* Pages that were rounded outwards hold no code before the start of the file. */
    if (copy->start < text->start && text->start - copy->start > text->offset)
        copy->start = text->start - text->offset;
    copy->offset = text->offset + (copy->start - text->start);
    copy->file = text->file;
    file_of(history, text)->is_in_pieces |= adjoins(copy, text);
}

static bool is_text(const struct history *history, const struct region *region)
{
    return region && file_of(history, region)->kind == CODE_ELF &&
           !may_hold_copy(file_of(history, region));
}

static const struct region *find_text(const struct history *history, const struct space *space,
                                      size_t position)
{
    const struct region *copy = region_at(history, space, position);
    const struct timed_range *ranges = space->regions.ranges.items;
    /* Mappings without a time come from a snapshot, and are sorted by address. */
    if (!ranges[position].since) {
        for (size_t next = position ? position - 1 : 1;
             next <= position + 1 && next < space->regions.ranges.count; next += 2) {
            const struct region *beside = region_at(history, space, next);
            if (!ranges[next].since && is_text(history, beside) && adjoins(copy, beside))
                return beside;
        }
        return NULL;
    }
    const struct region *program = program_of(history, space);
    if (is_text(history, program) && overlaps(copy, program))
        return program;
    /* No record says when a library is unloaded, and a JIT may then get its addresses. So unlike
     * the program, a library counts as copied only if whole huge pages lie inside its text. */
    if ((copy->start | copy->end) % HUGE_PAGE)
        return NULL;
    /* Libraries are loaded first, so the search can stop early in a process that has a JIT. */
    const size_t most_libraries = 1024;
    const struct region *under = NULL;
    for (size_t i = 0; i < MIN(position, most_libraries); i++)
        if (overlaps(copy, region_at(history, space, i)))
            under = region_at(history, space, i);
    bool is_inside = under && under->start <= copy->start && copy->end <= under->end;
    return is_inside && is_text(history, under) ? under : NULL;
}

void moved_code_restore(struct history *history)
{
    classify_memfds(history);
    for (size_t id = KERNEL_SPACE + 1; id < history->spaces.count; id++) {
        struct space *space = &history->spaces.items[id];
        for (size_t position = 0; position < space->regions.ranges.count; position++) {
            struct region *copy = region_at(history, space, position);
            const struct region *text =
                may_hold_copy(file_of(history, copy)) ? find_text(history, space, position) : NULL;
            if (!text)
                continue;
            give_back(history, copy, text);
            space->regions.ranges.items[position].start = copy->start;
        }
    }
}
