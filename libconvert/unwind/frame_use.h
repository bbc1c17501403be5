/*
 * Says whether the code at an address has set up a frame pointer, from its call-frame information.
 */
#pragma once

#include "base/range_map.h"
#include "symbols/elf/synthetic.h"
#include "unwind/architecture.h"

enum frame_state {
    STATE_UNKNOWN,   /* no call-frame information covers the address */
    STATE_FRAMED,    /* the frame pointer leads to this function's return address */
    STATE_FRAMELESS, /* it leads to that of a caller, or to nothing */
    /* The frame pointer is saved beside the return address, and only the code shows whether it was
     * then pointed there. */
    STATE_RECORD_SAVED,
    STATE_SIGNAL_RETURN, /* frameless too, and reached without a call */
    STATE_OUTERMOST,
};

struct frame_use {
    enum frame_state state;
    bool is_go;
    bool saves_return_address; /* so a link register no longer holds it */
    uint64_t end;              /* all this holds up to that address */
};

/* Finds a function's entry in a file's call-frame information. Once open, any thread may ask. */
struct frame_index {
    struct synthetic_section header, eh_frame, debug_frame;
    struct range_map entries; /* those that no header lists, by the code that they cover */
};

/* The sections are borrowed, and any may be empty. Call frame_index_deinit in either case. */
MUST_CHECK pconv_error *frame_index_open(struct frame_index *index);

static inline void frame_index_deinit(struct frame_index *index)
{
    range_map_deinit(&index->entries);
}

/*
 * Leaves *use alone if nothing covers the address. It interprets only the three columns that it
 * needs. libdw computes all of them and takes ten times as long, which matters because every
 * distinct address is asked for.
 */
void frame_index_describe(const struct frame_index *index, const struct architecture *architecture,
                          uint64_t address, struct frame_use *use);

/* The code that the entry for this address covers. */
struct extent frame_index_function_at(const struct frame_index *index, uint64_t address);
