/* The machine code, call-frame information and symbols of the files that an input's frames lie in.
 */
#pragma once

#include "symbolize/capture.h"
#include "symbols/instructions.h"
#include "unwind/rule_cache.h"

struct code_file {
    const struct symbol_source *source;
    struct rule_cache *rules; /* NULL if the file is missing, or for another processor */
    uint16_t machine;

    struct symbol_source holder; /* keeps the rules in the cache */
    struct elf_file *binary;     /* NULL if it was closed to spare descriptors */
};

/* Once its files are loaded, any number of threads may use it. */
struct recorded_code {
    struct capture *capture;
    struct code_file *files; /* as the history numbers them */
    unsigned kept_open;
};

/* One thread's means of reading the machine code. Zeroed, with its code set, it is ready. */
struct code_view {
    const struct recorded_code *code;
    bool reads_ahead; /* pays if the reads come in the order of addresses */

    struct code_window window;
    uint64_t file_in_window;
    struct elf_file *reopened; /* the last binary that had to be opened again, or NULL */
    uint64_t file_reopened;
};

/* An address as its file was linked. The struct has no padding, so it can be a table's key. */
struct code_place {
    uint64_t address;
    uint64_t file;
};

MUST_CHECK pconv_error *recorded_code_init(struct recorded_code *code, struct capture *capture);
void recorded_code_deinit(struct recorded_code *code);

/* Its source must be open. Put it aside once it has been read in order, to spare descriptors. */
MUST_CHECK pconv_error *recorded_code_load(struct recorded_code *code, uint32_t file);
void recorded_code_put_aside(struct recorded_code *code, uint32_t file);

/* Where a frame's address lies. False unless that is in the code of a loaded file. */
bool recorded_code_place(const struct recorded_code *code, const struct raw_frame *raw,
                         struct code_place *place);

/* The opposite, in the process of another frame. False if that process did not map the place. */
bool recorded_code_frame_at(const struct recorded_code *code, struct code_place place,
                            const struct raw_frame *neighbour, struct raw_frame *raw);

/* NULL if no symbol covers the place. */
static inline const struct symbol *recorded_code_symbol(const struct recorded_code *code,
                                                        struct code_place place)
{
    return symbol_table_find(source_symbols(code->files[place.file].source), place.address);
}

/* Sets *bytes to NULL if the file does not have them all. They last until the view's next read. */
MUST_CHECK pconv_error *code_view_read(struct code_view *view, struct code_place place, size_t size,
                                       const uint8_t **bytes);

/* What the instruction before a frame's return address can be; nothing, if that cannot be read. */
MUST_CHECK pconv_error *code_view_call_before(struct code_view *view, const struct raw_frame *raw,
                                              struct call *call);

void code_view_deinit(struct code_view *view);
