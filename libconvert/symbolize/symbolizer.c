#include "symbolize/symbolizer.h"

#include "model/rewrite.h"
#include "symbolize/chains/repair.h"
#include "symbolize/naming.h"
#include "symbolize/recording_advice.h"
#include "symbolize/routines.h"
#include "symbolize/snapshot_map.h"
#include "symbols/kernel/kernel.h"

pconv_error *symbolizer_open(struct symbolizer *symbolizer, pconv_cache *cache)
{
    return symbol_store_open(&symbolizer->store, symbolizer->options, cache);
}

void symbolizer_close(struct symbolizer *symbolizer)
{
    sideline_join(&symbolizer->loading_kallsyms);
    VEC_EACH (capture, &symbolizer->captures)
        capture_destroy(*capture);
    free(symbolizer->captures.items);
    symbol_store_close(&symbolizer->store);
}

pconv_error *symbolizer_add_capture(struct symbolizer *symbolizer, const char *path,
                                    const char *folder, struct capture **added)
{
    /* The symbols of many inputs may not fit in memory together, so only one input holds its own.
     */
    if (symbolizer->captures.count)
        code_map_close_sources(&(*vec_last(&symbolizer->captures))->code);
    TRY(vec_reserve(&symbolizer->captures, 1));
    struct capture *capture = *added = malloc(sizeof *capture);
    TRY_ALLOC(capture);
    struct profile *profile = symbolizer->profile;
    *capture = (struct capture){.symbolizer = symbolizer,
                                .profile = profile,
                                .frames.first = profile->frames.count,
                                .stacks.first = profile->stacks.count,
                                .samples.first = profile->samples.count};
    code_map_init(&capture->code, symbolizer->options, &symbolizer->store);
    symbolizer->captures.items[symbolizer->captures.count++] = capture;
    if (path)
        TRY_ALLOC(capture->code.locator.input_path = capture->input_path = strdup(path));
    if (folder)
        TRY_ALLOC(capture->code.locator.input_folder = capture->input_folder = strdup(folder));
    return NULL;
}

static void load_kallsyms(void *context)
{
    struct symbolizer *symbolizer = context;
    kernel_preload_host(&symbolizer->store, symbolizer->options);
}

void symbolizer_expect_kernel(struct symbolizer *symbolizer, const struct capture *capture)
{
    const struct symbol_options *options = symbolizer->options;
    if (symbolizer->loading_kallsyms.work || symbolizer->threads == 1 || options->no_symbolize ||
        options->kallsyms || options->vmlinux || options->bundles.count)
        return;
    struct host host = {0};
    uname(&host.names);
    if (host_has_release(&host, &capture->code.origin))
        sideline_start(&symbolizer->loading_kallsyms, load_kallsyms, symbolizer);
}

/* Work that needs no names. Much of naming runs on one thread, so a second does this meanwhile. */
struct groundwork {
    struct capture *capture;
    struct chain_repair *repair; /* NULL if the stacks are not chains of frame pointers */
    pconv_error *error;
};

static void groundwork_deinit(struct groundwork *work)
{
    chain_repair_destroy(work->repair);
}

static void do_groundwork(void *context)
{
    struct groundwork *work = context;
    work->error = snapshot_map_withhold(work->capture);
    if (!work->error && work->capture->chains.are_recorded)
        work->error = chain_repair_create(work->capture, &work->repair);
}

static pconv_error *name_and_repair(struct capture *capture)
{
    SCOPED(groundwork_deinit) struct groundwork work = {capture};
    struct sideline sideline = {0};
    TRY(chains_open_sources(capture));
    if (capture->chains.are_recorded && capture->symbolizer->threads > 1)
        sideline_start(&sideline, do_groundwork, &work);
    if (!sideline.is_started)
        do_groundwork(&work);
    pconv_error *error =
        name_frames(capture, capture->raw_frames.items, capture->raw_frames.count, &sideline);
    sideline_join(&sideline);
    TRY(error_first(error, work.error));
    TRY(untimed_code_finish(capture));
    TRY(routines_find(capture));
    return work.repair ? chain_repair_run(work.repair) : NULL;
}

/* Frames that were kept apart by their time may have got the same name. */
static pconv_error *find_equal_frames(const struct capture *capture, uint32_t *replacements)
{
    struct profile *profile = capture->profile;
    VEC_EACH (raw, &capture->raw_frames)
        if (raw->period)
            TRY(profile_add_frame(profile, profile->frames.items[raw->frame],
                                  &replacements[raw->frame]));
    return NULL;
}

static pconv_error *merge_equal_frames(const struct symbolizer *symbolizer)
{
    struct profile *profile = symbolizer->profile;
    AUTO_FREE uint32_t *replacements = calloc(profile->frames.count + 1, sizeof *replacements);
    TRY_ALLOC(replacements);
    for (uint32_t frame = 0; frame < profile->frames.count; frame++)
        replacements[frame] = frame;
    VEC_EACH (capture, &symbolizer->captures)
        TRY(find_equal_frames(*capture, replacements));
    return profile_replace_frames(profile, replacements);
}

pconv_error *symbolizer_run(struct symbolizer *symbolizer)
{
    VEC_EACH (each, &symbolizer->captures) {
        struct capture *capture = *each;
        if (!capture->code.sources)
            continue;
        TRY(name_and_repair(capture));
        TRY(chains_finish(capture));
        TRY(give_recording_advice(capture));
        if (each != vec_last(&symbolizer->captures))
            code_map_close_sources(&capture->code);
    }
    TRY(routines_share(symbolizer->profile));
    if (symbolizer->has_equal_frames)
        TRY(merge_equal_frames(symbolizer));
    VEC_EACH (capture, &symbolizer->captures) {
        free((*capture)->raw_frames.items);
        memset(&(*capture)->raw_frames, 0, sizeof(*capture)->raw_frames);
        (*capture)->frames.end = 0;
    }
    return NULL;
}
