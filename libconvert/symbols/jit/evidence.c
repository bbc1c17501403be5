#include "symbols/jit/evidence.h"

#include "io/file.h"
#include "symbols/jit/spelling.h"
#include "symbols/live.h"

#include <time.h>

#define FIT_SAMPLE 1024
#define SECOND INT64_C(1000000000)
#define GIGABYTE (UINT64_C(1) << 30)

static const struct mapped_file *file_of_region(const struct history *history, uint32_t region)
{
    return &history->files.files.items[history->regions.items[region].file];
}

struct jit_fit jit_source_fit(const struct history *history, const struct jit_source *source,
                              uint32_t space)
{
    struct jit_fit fit = {0};
    size_t count = source->table->codes.count;
    /* Sample from the end: if several runs appended to the file, the last run's code is there. */
    for (size_t back = 0; back < count; back += 1 + count / FIT_SAMPLE) {
        struct validity ignored = ALWAYS;
        const struct jit_code *code = &source->table->codes.items[count - 1 - back];
        uint32_t region = history_find_region(history, space, code->start, UINT64_MAX, &ignored);
        if (region == NO_ID) {
            fit.outside += !jit_may_be_bytecode(code);
        } else if (file_of_region(history, region)->kind == CODE_ANONYMOUS) {
            fit.inside++;
            fit.low += code->start <= UINT32_MAX;
        }
    }
    return fit;
}

/* The loader is mapped first, so it shows where the kernel began to hand out addresses. */
static uint64_t highest_file(const struct history *history, uint32_t space)
{
    uint64_t highest = 0;
    bool has_vdso = false;
    for (; space != NO_ID; space = history->spaces.items[space].parent)
        VEC_EACH (range, &history->spaces.items[space].regions.ranges) {
            enum code_kind kind = file_of_region(history, range->value)->kind;
            has_vdso |= kind == CODE_VDSO;
            if (kind == CODE_ELF)
                highest = MAX(highest, range->start);
        }
    /* Every process has a vDSO, so a list of mappings without one is not whole. */
    return has_vdso ? highest : 0;
}

enum address_layout jit_layout_of(const struct history *history, uint32_t space, struct jit_fit fit)
{
    const uint64_t x86_top = UINT64_C(1) << 47, aarch64_top = UINT64_C(1) << 48;
    /* The last two are those of x86-64 with an unlimited stack, and of its legacy layout. */
    const uint64_t fixed_starts[] = {x86_top, aarch64_top, x86_top / 6, x86_top / 3};
    uint64_t highest = highest_file(history, space);
    for (size_t i = 0; i < COUNT_OF(fixed_starts); i++)
        if (highest > fixed_starts[i] - GIGABYTE && highest < fixed_starts[i] + GIGABYTE)
            return LAYOUT_FIXED;
    /*
     * x86-64 chooses from a range of 1 to 16 TB, below 16 GB that it keeps for a random stack.
     * AArch64 usually chooses from 1 GB, where two processes may well meet.
     */
    bool is_random = highest >= x86_top - GIGABYTE * 1024 * 17 && highest < x86_top - 16 * GIGABYTE;
    return is_random && !fit.low ? LAYOUT_RANDOM : LAYOUT_UNKNOWN;
}

bool jit_saw_start(const struct space *space)
{
    return space->began &&
           (!space->regions.ranges.count || space->began < space->regions.ranges.items->since);
}

/* Whether a file's time lies before `time` on the recording's clock, beyond doubt. */
static bool is_before(const struct locator *locator, int64_t modified, uint64_t time)
{
    const struct origin *origin = locator->origin;
    int64_t estimate;
    if (time > INT64_MAX / 2)
        return false;
    /* Some file systems and archives keep whole seconds only. */
    if (origin->has_wall_clock)
        return !__builtin_add_overflow((int64_t)time - SECOND, origin->wall_minus_clock,
                                       &estimate) &&
               modified < estimate;
    if (!host_is_origin(&locator->host, origin) || modified < host_boot_time())
        return false;
    /* perf's clock counts from boot, and NTP lets it drift from ours by up to 500 ppm. */
    int64_t uptime = clock_now(CLOCK_MONOTONIC);
    estimate = clock_now(CLOCK_REALTIME) - uptime + (int64_t)time - uptime / 2000;
    /* A suspend since then makes that too late, but the recording was written after its samples. */
    uint64_t lasted = origin->last_time - MIN(time, origin->last_time);
    if (origin->written > 0)
        estimate = MIN(estimate, origin->written - (int64_t)MIN(lasted, (uint64_t)origin->written));
    return modified < estimate - SECOND;
}

bool jit_is_older_than(const struct locator *locator, const struct jit_source *source,
                       uint64_t time)
{
    const struct origin *origin = locator->origin;
    const struct jit_table *table = source->table;
    struct stat status;
    if (table->is_dump && !table->header.in_tsc && origin->clock == CLOCK_OF_JITS &&
        table->codes.count && table->codes.items->time)
        return table->codes.items->time < time;
    return origin->has_times && fstat(source->fd, &status) == 0 &&
           is_before(locator, nanoseconds_of(status.st_mtim), time);
}

/* Any copy is newer than the recording, so only the original file's time is evidence. */
static bool was_written_since(const struct locator *locator, const struct stat *status,
                              const char *written_as)
{
    const struct origin *origin = locator->origin;
    struct stat original;
    return origin->written && nanoseconds_of(status->st_mtim) > origin->written &&
           host_is_origin(&locator->host, origin) && stat(written_as, &original) == 0 &&
           original.st_dev == status->st_dev && original.st_ino == status->st_ino;
}

const char *jit_find_time_conflict(const struct locator *locator, const struct history *history,
                                   const struct jit_source *source, uint32_t space,
                                   const char *written_as)
{
    const struct space *process = &history->spaces.items[space];
    struct stat status;
    if (!locator->origin->has_times || !jit_saw_start(process) || fstat(source->fd, &status) != 0)
        return NULL;
    struct jit_fit fit = jit_source_fit(history, source, space);
    enum address_layout layout = jit_layout_of(history, space, fit);
    /* The pid and random addresses together are better evidence than the time of a file. */
    if (layout == LAYOUT_RANDOM && jit_fit_is_close(fit))
        return NULL;
    if (jit_is_older_than(locator, source, process->began))
        return "it is older than the process";
    if (layout == LAYOUT_FIXED && was_written_since(locator, &status, written_as) &&
        !live_is_running(locator, history, space))
        return "it is newer than the recording, and every run has these addresses";
    return NULL;
}
