/*
 * What one input leaves for the symbolizer: its code map, and its raw frames, which are the frames
 * that came as addresses and wait for their names. The builder fills it in.
 */
#pragma once

#include "model/profile.h"
#include "symbolize/chains/chains.h"
#include "symbolize/code_map.h"
#include "symbolize/untimed_code.h"
#include "symbols/jit/early_dump.h"
#include "unwind/unwinder.h"

struct symbolizer;

struct raw_frame {
    uint64_t address;
    uint32_t region; /* in the history, or NO_ID; for generated code, its number in its JIT file */
    uint32_t jit;    /* the JIT file that lists it, or NO_ID */
    uint8_t side;    /* enum side */
    uint8_t is_return;
    uint16_t period; /* 0 unless what was at the address depends on the time; see untimed_code.h */

    uint32_t frame; /* in the profile */
};

/* The items of one of the profile's tables that this input added. */
struct id_span {
    size_t first, end;
};

struct capture {
    struct symbolizer *symbolizer;
    struct profile *profile;
    struct code_map code;
    char *input_path, *input_folder; /* which the code map's locator points to */
    /* For each region, the first one that maps the same stretch of the same file. */
    uint32_t *first_region;

    struct id_span frames, stacks, samples;
    uint64_t sample_count;
    uint32_t truncation_mark;        /* the frame that ends a stack which is not whole */
    uint64_t endings[STACK_ENDINGS]; /* how many samples have stacks that end in each way */

    VEC(struct raw_frame) raw_frames;
    uint32_t *raw_of_frame; /* from the first of its frames on; NO_ID for one that has its name */

    struct unwinder *unwinder; /* NULL except while stacks are being unwound from copies */
    struct return_site *return_sites;
    struct early_dump early_dump;
    struct chains chains;
    struct untimed_code untimed;
};

void capture_destroy(struct capture *capture);

/* Adds a mapping to the history, and may begin to read a file that will be needed for it. */
MUST_CHECK pconv_error *capture_map(struct capture *capture, const struct map_record *record);

/* Ends the history, and opens the JIT files. Addresses can be placed from then on. */
MUST_CHECK pconv_error *capture_seal(struct capture *capture);

/* What lay at an address at a time. Any thread may ask. This narrows the validity. */
struct raw_frame capture_place(const struct capture *capture, uint32_t space, uint64_t when,
                               struct raw_frame unplaced, struct validity *validity);

/* Gathers from the samples the evidence that naming needs. Call it after the last raw frame. */
MUST_CHECK pconv_error *capture_end(struct capture *capture);

/* NULL for a frame that came with its name, and for one that was added after the last sample. */
static inline const struct raw_frame *capture_raw_frame(const struct capture *capture,
                                                        uint32_t frame)
{
    bool is_own = frame >= capture->frames.first && frame < capture->frames.end;
    uint32_t raw = is_own ? capture->raw_of_frame[frame - capture->frames.first] : NO_ID;
    return raw == NO_ID ? NULL : &capture->raw_frames.items[raw];
}

/* A return address is looked up inside the call that it follows. */
static inline uint64_t raw_frame_target(const struct raw_frame *raw)
{
    return raw->address - raw->is_return;
}

/* NULL unless the frame lies in a mapping that no JIT file explains. */
static inline const struct mapped_file *capture_file_of(const struct capture *capture,
                                                        const struct raw_frame *raw)
{
    const struct history *history = &capture->code.history;
    if (raw->jit != NO_ID || raw->region == NO_ID)
        return NULL;
    return &history->files.files.items[history->regions.items[raw->region].file];
}
