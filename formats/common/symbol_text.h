/* Frames as perf, bpftrace and bcc print them: any of an address, a symbol with an offset, and a
 * module. */
#pragma once

#include "ingest/reader.h"

/* Its strings point into the text that was taken apart. */
struct printed_frame {
    uint64_t address; /* 0 if there is none */
    char *name;       /* NULL for an address alone, or [unknown] */
    char *module;     /* or NULL */
    char *file;       /* or NULL */
    uint32_t line;
    bool is_inlined;
};

/* Each takes its part off the end of the text, if that is there. */
void printed_take_module(char *text, struct printed_frame *frame);
void printed_take_offset(char *text);
bool printed_take_ending(char *text, const char *ending);
/* FILE:LINE, which is all of the text. */
bool printed_read_position(char *text, struct printed_frame *frame);
/* Sets the name to what is left, or the address if that is one. */
void printed_set_name(char *text, struct printed_frame *frame);

bool printed_is_in_kernel(const struct printed_frame *frame);
/* Whether the kernel is entered by this function, where its name is all there is to go by. */
bool printed_is_kernel_entry(const char *name);
/* Whether a source file is an interpreter's, such as a.py or <string>. */
bool printed_is_script(const char *file);

/* Who a frame belongs to, and how its address is to be taken. */
struct printed_context {
    int32_t pid;
    bool in_kernel, is_return;
};

/* The chain runs from the innermost, and its last frame gives the place. */
MUST_CHECK pconv_error *printed_add_frame(pconv_builder *builder, const struct printed_frame *chain,
                                          size_t depth, struct printed_context context,
                                          uint32_t *frame);
