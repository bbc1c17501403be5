#include "symbols/elf/identity.h"

#include "base/file.h"

#include <linux/fs.h>
#include <sys/ioctl.h>

#define ADVICE "supply the file that ran with --debug-dir or --symfs"

bool identity_has_build_id(const struct elf_file *file, const struct build_id *expected,
                           struct symbol_source *source)
{
    if (build_id_equal(&file->build_id, expected))
        return true;
    struct build_id_text found = build_id_text(&file->build_id), wanted = build_id_text(expected);
    source_refuse(source, "%s is not used: its build id is %s, and the recording's is %s; " ADVICE,
                  file->path, file->build_id.size ? found.hex : "missing", wanted.hex);
    return false;
}

/* A rebuilt file often gets its old inode number back, but never the old generation. */
static bool has_other_generation(const struct elf_file *file, uint64_t recorded)
{
    union {
        uint32_t number;
        long room; /* the request is declared with a long, and file systems fill an int */
    } generation = {.room = 0};
    return recorded && ioctl(file->fd, FS_IOC_GETVERSION, &generation) == 0 &&
           generation.number != (uint32_t)recorded;
}

const char *identity_find_change(const struct symbolizer *symbolizer,
                                 const struct mapped_file *mapped, const struct elf_file *file)
{
    const struct origin *origin = symbolizer->origin;
    if (mapped->was_replaced)
        return "the file was replaced during the recording";
    if (!mapped->inode && !host_is_origin(&symbolizer->host, origin))
        return "nothing shows that it was made on this machine";
    if (mapped->inode
            ? file->status.st_ino != mapped->inode || has_other_generation(file, mapped->generation)
            : mapped->deleted)
        return "this is not the inode that was mapped";
    if (nanoseconds_of(file->status.st_mtim) >
        host_latest_wall_time(&symbolizer->host, origin, mapped->first_mapped))
        return "the file is newer than the recording";
    return NULL;
}

bool identity_is_unchanged(const struct symbolizer *symbolizer, const struct mapped_file *mapped,
                           const struct elf_file *file, struct symbol_source *source)
{
    const char *change = identity_find_change(symbolizer, mapped, file);
    if (change)
        source_refuse(source,
                      "%s is not used: the recording has no build id for it, and %s; " ADVICE,
                      file->path, change);
    return !change;
}

pconv_error *identity_was_replaced(const struct symbolizer *symbolizer,
                                   const struct mapped_file *mapped, bool *replaced)
{
    const struct origin *origin = symbolizer->origin;
    *replaced = false;
    if (!mapped->id_is_listed || !mapped->inode || !origin->has_times || !origin->written ||
        origin->last_time < mapped->first_mapped || !host_is_origin(&symbolizer->host, origin))
        return NULL;
    /* perf inject --jit writes these long after the times at which it says that they were mapped.
     */
    if (starts_with(file_name_of(mapped->path), "jitted-"))
        return NULL;
    /* The file is written after the last sample, so the mapping was made no later than this. */
    uint64_t lasted = origin->last_time - mapped->first_mapped;
    int64_t mapped_by = origin->written - (int64_t)MIN(lasted, (uint64_t)origin->written);
    struct stat status;
    if (stat(mapped->path, &status) != 0 || nanoseconds_of(status.st_ctim) <= mapped_by ||
        nanoseconds_of(status.st_ctim) > origin->written)
        return NULL;
    SCOPED(elf_file_close) struct elf_file *file = NULL;
    TRY(elf_file_open(mapped->path, &file));
    *replaced =
        file && (status.st_ino != mapped->inode || has_other_generation(file, mapped->generation) ||
                 nanoseconds_of(status.st_mtim) > mapped_by);
    return NULL;
}

bool identity_fits_mapping(const struct mapped_file *mapped, const struct elf_file *file,
                           struct symbol_source *source)
{
    uint64_t end = saturating_add(mapped->map_offset, mapped->map_size);
    VEC_EACH (segment, &file->loads)
        if ((segment->p_flags & PF_X) && segment->p_offset < end &&
            mapped->map_offset < saturating_add(segment->p_offset, segment->p_filesz))
            return true;
    source_refuse(source, "%s is not used: it has no code where the recording mapped some; " ADVICE,
                  file->path);
    return false;
}
