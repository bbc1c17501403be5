#include "symbolize/capture.h"

#include "model/stand_ins.h"
#include "symbolize/return_sites.h"
#include "symbolize/symbolizer.h"

void capture_destroy(struct capture *capture)
{
    early_dump_end(&capture->early_dump);
    unwinder_destroy(capture->unwinder);
    code_map_deinit(&capture->code);
    free(capture->input_path);
    free(capture->input_folder);
    free(capture->first_region);
    free(capture->raw_frames.items);
    free(capture->raw_of_frame);
    free(capture->return_sites);
    chains_deinit(&capture->chains);
    untimed_code_deinit(&capture->untimed);
    free(capture);
}

pconv_error *capture_map(struct capture *capture, const struct map_record *record)
{
    struct history *history = &capture->code.history;
    size_t known = history->files.files.count;
    TRY(history_map(history, record));
    if (history->files.files.count > known && capture->symbolizer->threads > 1)
        early_dump_offer(&capture->early_dump, &capture->code.locator,
                         vec_last(&history->files.files)->path);
    return NULL;
}

struct stretch {
    uint64_t offset, size;
    uint32_t file;

    uint32_t first_region;
};

typedef TABLE(struct stretch, file) stretch_table;

static void stretch_table_deinit(stretch_table *table)
{
    table_deinit(table);
}

static pconv_error *find_first_regions(struct capture *capture)
{
    const struct history *history = &capture->code.history;
    TRY_ALLOC(capture->first_region = calloc(history->regions.count + 1, sizeof(uint32_t)));
    SCOPED(stretch_table_deinit) stretch_table stretches = {0};
    for (uint32_t id = 0; id < history->regions.count; id++) {
        const struct region *region = &history->regions.items[id];
        struct stretch stretch = {region->offset, region->end - region->start, region->file, id};
        uint32_t at;
        TRY(table_intern(&stretches, &stretch, &at));
        capture->first_region[id] = stretches.items[at].first_region;
    }
    return NULL;
}

pconv_error *capture_seal(struct capture *capture)
{
    TRY(code_map_seal(&capture->code));
    TRY(find_first_regions(capture));
    return_sites_await(capture);
    TRY(code_map_open_jit(&capture->code, capture->symbolizer->feedback));
    early_dump_end(&capture->early_dump);
    untimed_code_prepare(capture);
    return NULL;
}

struct raw_frame capture_place(const struct capture *capture, uint32_t space, uint64_t when,
                               struct raw_frame unplaced, struct validity *validity)
{
    struct raw_frame raw = unplaced;
    raw.region = raw.jit = NO_ID;
    if (raw.side == SIDE_FOREIGN)
        return raw;
    struct found_code code =
        code_map_find(&capture->code, space, raw_frame_target(&raw), when, validity);
    raw.jit = code.generated.source;
    raw.region = raw.jit == NO_ID ? code.region : code.generated.code;
    if (raw.jit != NO_ID)
        untimed_code_date(capture, code.generated, when, &raw, validity);
    return raw;
}

static pconv_error *index_raw_frames(struct capture *capture)
{
    size_t frames = capture->frames.end - capture->frames.first;
    TRY_ALLOC(capture->raw_of_frame = malloc((frames + 1) * sizeof *capture->raw_of_frame));
    memset(capture->raw_of_frame, 0xff, frames * sizeof *capture->raw_of_frame);
    for (uint32_t raw = 0; raw < capture->raw_frames.count; raw++)
        capture->raw_of_frame[capture->raw_frames.items[raw].frame - capture->frames.first] = raw;
    return NULL;
}

/* For kernel addresses that pconv wrote without their slide: notes where the stacks start. */
static void note_floating_roots(struct capture *capture)
{
    bool has_any = false;
    VEC_EACH (raw, &capture->raw_frames)
        has_any |= address_is_floating(raw->address);
    for (size_t id = capture->stacks.first; has_any && id < capture->stacks.end; id++) {
        struct stack stack = capture->profile->stacks.items[id];
        for (uint32_t depth = stack.depth; depth-- > 0;) {
            const struct raw_frame *raw = capture_raw_frame(capture, stack.frames[depth]);
            if (raw && address_is_floating(raw->address)) {
                origin_note_kernel_root(&capture->code.origin, raw_frame_target(raw) + 1);
                break;
            }
        }
    }
}

pconv_error *capture_end(struct capture *capture)
{
    const struct profile *profile = capture->profile;
    capture->frames.end = profile->frames.count;
    capture->stacks.end = profile->stacks.count;
    capture->samples.end = profile->samples.count;
    TRY(index_raw_frames(capture));
    note_floating_roots(capture);
    TRY(return_sites_gather(capture));
    TRY(untimed_code_decide(capture));
    TRY(chains_prepare(capture));
    unwinder_destroy(capture->unwinder);
    capture->unwinder = NULL;
    return NULL;
}
