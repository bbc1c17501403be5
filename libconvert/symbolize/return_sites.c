#include "symbolize/return_sites.h"

#include "symbolize/symbolizer.h"
#include "symbols/elf/identity.h"

/* A subset of this size, spread over the input, is enough evidence. */
#define MOST_SAMPLES 4096

struct sighted_site {
    uint64_t offset, uses;
    uint32_t file;
};

typedef VEC(struct sighted_site) site_list;

void return_sites_await(struct capture *capture)
{
    const struct symbol_options *options = capture->symbolizer->options;
    VEC_EACH (file, &capture->code.history.files.files)
        file->awaits_returns =
            file->kind == CODE_KERNEL
                ? options->kallsyms || options->vmlinux
                : file->kind == CODE_ELF && identity_needs_returns(&capture->code.locator, file);
}

static bool is_awaited(const struct capture *capture, const struct raw_frame *raw)
{
    const struct mapped_file *file = capture_file_of(capture, raw);
    return raw->is_return && file && file->awaits_returns;
}

static bool is_in_code(const struct raw_frame *raw)
{
    return raw && raw->region != NO_ID;
}

/*
 * A broken chain of frame pointers yields arbitrary words, which seldom point into code twice in a
 * row. So an address counts only if the next frame is in code too.
 */
static void count_uses(const struct capture *capture, const struct sample *sample, uint64_t *uses)
{
    struct stack stack = capture->profile->stacks.items[sample->stack];
    bool is_unwound = capture->code.origin.stack_copy_size;
    for (uint32_t depth = 0; depth + 1 < stack.depth; depth++) {
        uint32_t next = stack.frames[depth + 1];
        /* Unwinding by the rules of a wrong file finds one return address, and then fails. */
        if (is_in_code(capture_raw_frame(capture, next)) ||
            (is_unwound && next == capture->truncation_mark))
            uses[stack.frames[depth]] += (uint64_t)MIN(MAX(sample->count, 1), INT32_MAX);
    }
}

static pconv_error *list_sites(const struct capture *capture, site_list *sites)
{
    const struct profile *profile = capture->profile;
    AUTO_FREE uint64_t *uses = calloc(profile->frames.count + 1, sizeof *uses);
    TRY_ALLOC(uses);
    size_t step = 1 + (capture->samples.end - capture->samples.first) / MOST_SAMPLES;
    for (size_t id = capture->samples.first; id < capture->samples.end; id += step)
        count_uses(capture, &profile->samples.items[id], uses);
    VEC_EACH (raw, &capture->raw_frames) {
        if (!uses[raw->frame] || !is_awaited(capture, raw))
            continue;
        const struct region *region = &capture->code.history.regions.items[raw->region];
        /* Stacks also hold the starts of functions: pointers, and the returns of signal handlers.
         */
        bool may_start_function = raw->address % 16 == 0;
        if (!may_start_function)
            TRY(vec_push(sites, (struct sighted_site){region_offset_of(region, raw->address),
                                                      uses[raw->frame], region->file}));
    }
    return NULL;
}

static int compare_sites(const void *left, const void *right)
{
    const struct sighted_site *a = left, *b = right;
    return a->file != b->file ? COMPARE(a->file, b->file) : COMPARE(a->offset, b->offset);
}

pconv_error *return_sites_gather(struct capture *capture)
{
    bool is_needed = false;
    VEC_EACH (raw, &capture->raw_frames)
        is_needed |= is_awaited(capture, raw);
    AUTO_FREE site_list sites = {0};
    if (is_needed)
        TRY(list_sites(capture, &sites));
    VEC_EACH (file, &capture->code.history.files.files)
        file->awaits_returns = false;
    if (!sites.count)
        return NULL;
    qsort(sites.items, sites.count, sizeof *sites.items, compare_sites);
    struct return_site *next = capture->return_sites = calloc(sites.count, sizeof *next);
    TRY_ALLOC(next);
    VEC_EACH (site, &sites) {
        struct mapped_file *file = &capture->code.history.files.files.items[site->file];
        if (!file->return_count)
            file->returns = next;
        if (!file->return_count || next[-1].offset != site->offset) {
            *next++ = (struct return_site){site->offset};
            file->return_count++;
        }
        next[-1].uses += site->uses;
    }
    return NULL;
}
