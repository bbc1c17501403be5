/*
 * Decides whether a file is the one that ran. docs/identity.md explains each check.
 *
 * The first half is for mappings without a build id. It looks for objections: another inode, a
 * change after the mapping was made, segments of another size, and return addresses that do not
 * follow calls. The second half is for ids that perf read from the path when it stopped, which may
 * belong to a file that replaced the one that ran.
 */
#include "symbols/elf/identity.h"

#include "io/file.h"
#include "symbols/elf/code_evidence.h"
#include "symbols/recording_time.h"

#include <sys/sysmacros.h>

#define ADVICE "supply the file that ran with --debug-dir or --symfs"

/* If this many return addresses all follow calls, the file is very unlikely to be another build. */
#define CONVINCING_SITES 8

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

static bool is_after_mapping(const struct locator *locator, const struct mapped_file *mapped,
                             struct timespec time, enum precision precision)
{
    return file_time_precedes(mapped->first_saved, nanoseconds_of(time)) ||
           recording_time_precedes(&locator->host, locator->origin, mapped->first_mapped,
                                   nanoseconds_of(time), precision);
}

/*
 * A new file often gets the inode number of one that was just deleted. The generation tells the two
 * apart. A maps file has none, and there the time of creation tells.
 */
static bool is_mapped_inode(const struct locator *locator, const struct mapped_file *mapped,
                            const struct elf_file *file, enum precision precision)
{
    uint32_t generation;
    struct timespec created;
    if (file->status.st_ino != mapped->inode)
        return false;
    if (mapped->generation && file_get_generation(file->fd, &generation))
        return generation == (uint32_t)mapped->generation;
    return !file_get_creation_time(file->fd, &created) ||
           !is_after_mapping(locator, mapped, created, precision);
}

/* Some file systems report one device to stat and another in mappings, so only a match counts. */
static bool is_on_mapped_device(const struct mapped_file *mapped, const struct elf_file *file)
{
    return mapped->device ==
           ((uint64_t)major(file->status.st_dev) << 32 | minor(file->status.st_dev));
}

static bool was_written_since(const struct locator *locator, const struct mapped_file *mapped,
                              const struct elf_file *file)
{
    return is_after_mapping(locator, mapped, file_time_written(&file->status, mapped->path),
                            EXACTLY);
}

/* For a file that must be the mapped one itself, not a copy. Returns an objection, or NULL. */
static const char *find_change(const struct locator *locator, const struct mapped_file *mapped,
                               const struct elf_file *file)
{
    if (!mapped->inode && !host_is_origin(&locator->host, locator->origin))
        return "nothing shows that it was made on this machine";
    if (mapped->inode ? !is_mapped_inode(locator, mapped, file, EXACTLY) : mapped->deleted)
        return "this is not the inode that was mapped";
    if (was_written_since(locator, mapped, file))
        return "the file has been changed since it was mapped";
    return NULL;
}

static pconv_error *have_same_content(const struct elf_file *a, const struct elf_file *b,
                                      bool *is_same)
{
    if (a->build_id.size || b->build_id.size) {
        *is_same = build_id_equal(&a->build_id, &b->build_id);
        return NULL;
    }
    const size_t step = 128 << 10;
    AUTO_FREE uint8_t *buffer = malloc(2 * step);
    TRY_ALLOC(buffer);
    *is_same = a->status.st_size == b->status.st_size;
    size_t got = step, other = 0;
    for (uint64_t offset = 0; *is_same && got == step; offset += step) {
        TRY(file_read_some(a->fd, a->path, offset, buffer, step, &got));
        TRY(file_read_some(b->fd, b->path, offset, buffer + step, step, &other));
        *is_same = got == other && memcmp(buffer, buffer + step, got) == 0;
    }
    return NULL;
}

/* The file that is now at the recorded path, if that path is one of this machine's. */
static pconv_error *open_successor(const struct locator *locator, const struct mapped_file *mapped,
                                   struct elf_file **successor)
{
    if (!host_may_be_origin(&locator->host, locator->origin))
        return NULL;
    TRY(elf_file_open(mapped->path, successor));
    if (*successor && !host_is_origin(&locator->host, locator->origin) &&
        !is_on_mapped_device(mapped, *successor) && (*successor)->status.st_ino != mapped->inode)
        elf_file_close(successor);
    return NULL;
}

/*
 * For a file under --symfs or --debug-dir. It is usually a copy, whose times and inode prove
 * nothing. But it may also be the mapped inode itself, the file that replaced it, or a copy of that
 * replacement, and those can be checked.
 */
static pconv_error *find_change_in_given(const struct locator *locator,
                                         const struct mapped_file *mapped,
                                         const struct elf_file *file, bool code_convinces,
                                         const char **change)
{
    if (mapped->inode && is_on_mapped_device(mapped, file) &&
        host_may_be_origin(&locator->host, locator->origin) &&
        is_mapped_inode(locator, mapped, file, EXACTLY)) {
        *change = find_change(locator, mapped, file);
        return NULL;
    }
    SCOPED(elf_file_close) struct elf_file *successor = NULL;
    TRY(open_successor(locator, mapped, &successor));
    if (!successor)
        return NULL;
    if (file_is_same(&successor->status, &file->status)) {
        *change = find_change(locator, mapped, file);
        return NULL;
    }
    bool is_twin;
    TRY(have_same_content(successor, file, &is_twin));
    if (!is_twin || !was_written_since(locator, mapped, successor))
        return NULL;
    /* Unless the code fits well, because a deploy may have put back the very build that ran. */
    if (!code_convinces || is_after_mapping(locator, mapped, file->status.st_ctim, EXACTLY))
        *change = "it is the same as the file that has replaced the mapped one";
    return NULL;
}

/* Only the kernel's own account of a mapping is exact. Other tools round and merge them. */
static const char *find_misfit_mapping(const struct locator *locator,
                                       const struct mapped_file *mapped,
                                       const struct elf_file *file)
{
    bool is_exact = mapped->inode || !locator->origin->lacks_kernel_map;
    if (!code_overlaps_mapping(file, mapped))
        return "it has no code where the recording mapped some";
    if (is_exact && !code_explains_mapping(file, mapped))
        return "its code has another size than the recorded mapping";
    return NULL;
}

/*
 * The right file has some return addresses that follow no call too: a few rare ones from
 * preemption, and perhaps a single common one that starts each coroutine.
 */
static bool calls_contradict(struct call_tally tally)
{
    const size_t few_sites = 3;
    if (tally.misfit_sites < (tally.sites > few_sites ? 2 : 1))
        return false;
    return 4 * tally.misfit_uses >= tally.uses ||
           (tally.misfit_uses >= 10 && 50 * tally.misfit_uses >= tally.uses);
}

pconv_error *identity_weigh(const struct locator *locator, const struct mapped_file *mapped,
                            const struct elf_file *file, enum place place,
                            struct symbol_source *source, bool *is_accepted)
{
    const char *objection = NULL;
    struct call_tally calls = {0};
    bool is_loaded_whole = mapped->kind != CODE_KERNEL_MODULE;
    if (is_loaded_whole)
        TRY(code_tally_calls(file, mapped, 0, &calls));
    if (place == PLACE_GIVEN)
        TRY(find_change_in_given(locator, mapped, file,
                                 calls.sites >= CONVINCING_SITES && !calls.misfit_sites,
                                 &objection));
    else if (place != PLACE_BUNDLED)
        objection = find_change(locator, mapped, file);
    if (!objection && is_loaded_whole)
        objection = find_misfit_mapping(locator, mapped, file);
    if (!objection && calls_contradict(calls))
        objection = "the recorded return addresses do not follow calls in it";
    *is_accepted = !objection;
    /* The pid may belong to another process by now, so a mismatch there deserves no warning. */
    if (objection && place != PLACE_RUNNING)
        source_refuse(source,
                      "%s is not used: the recording has no build id for it, and %s; " ADVICE,
                      file->path, objection);
    return NULL;
}

static bool id_came_from_here(const struct locator *locator, const struct mapped_file *mapped)
{
    /* perf inject --jit writes these long after the times at which it says they were mapped. */
    return mapped->id_is_listed && mapped->inode &&
           host_is_origin(&locator->host, locator->origin) &&
           !starts_with(file_name_of(mapped->path), "jitted-");
}

bool identity_needs_returns(const struct locator *locator, const struct mapped_file *mapped)
{
    struct stat status;
    return !mapped->build_id.size ||
           (id_came_from_here(locator, mapped) &&
            (stat(mapped->path, &status) != 0 || status.st_ino != mapped->inode));
}

pconv_error *identity_check_listed_code(const struct locator *locator,
                                        const struct mapped_file *mapped,
                                        const struct elf_file *file, bool *is_of_another)
{
    *is_of_another = false;
    if (!id_came_from_here(locator, mapped) || is_mapped_inode(locator, mapped, file, ROUGHLY))
        return NULL;
    struct call_tally calls;
    TRY(code_tally_calls(file, mapped, 0, &calls));
    *is_of_another = find_misfit_mapping(locator, mapped, file) || calls_contradict(calls);
    return NULL;
}

/* Whether the listed id is that of the file at `path`, and that file is not the one that ran. */
static pconv_error *check_id_at(const struct locator *locator, const struct mapped_file *mapped,
                                const char *path, bool *is_of_another)
{
    const struct origin *origin = locator->origin;
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    bool is_other_inode = status.st_ino != mapped->inode;
    /* What changed after perf had read the id cannot have changed the id. */
    bool changed_meanwhile =
        origin->has_times &&
        (!origin->written || nanoseconds_of(status.st_ctim) <= origin->written) &&
        is_after_mapping(locator, mapped, status.st_ctim, is_other_inode ? EXACTLY : ROUGHLY);
    if (!changed_meanwhile && !is_other_inode)
        return NULL;
    SCOPED(elf_file_close) struct elf_file *file = NULL;
    TRY(elf_file_open(path, &file));
    if (!file || !build_id_equal(&file->build_id, &mapped->build_id))
        return NULL;
    if (changed_meanwhile) {
        *is_of_another = !is_mapped_inode(locator, mapped, file, ROUGHLY) ||
                         is_after_mapping(locator, mapped, status.st_mtim, ROUGHLY);
        return NULL;
    }
    /* Once a container has ended, perf reads the host's file of the same path. */
    return identity_check_listed_code(locator, mapped, file, is_of_another);
}

pconv_error *identity_check_listed_id(const struct locator *locator,
                                      const struct mapped_file *mapped, bool *is_of_another)
{
    *is_of_another = false;
    if (!id_came_from_here(locator, mapped))
        return NULL;
    TRY(check_id_at(locator, mapped, mapped->path, is_of_another));
    if (*is_of_another || mapped->pid <= 0)
        return NULL;
    /* While a container runs, perf reads the id from the path inside it. */
    AUTO_FREE struct text inside = {0};
    text_format(&inside, "/proc/%d/root%s", mapped->pid, mapped->path);
    TRY(text_error(&inside));
    return check_id_at(locator, mapped, text_string(&inside), is_of_another);
}
