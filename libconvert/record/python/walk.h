/* What the BPF program and the recorder tell each other. Both are compiled with this file. */
#pragma once

#include <linux/types.h>

/* Where the members of CPython's structs lie. Those that a version lacks are 0. */
/* clang-format off */
#define PYTHON_OFFSETS(X)                                                                   \
    X(interpreters_head) X(interpreter_next) X(threads_head)                                \
    X(thread_next) X(thread_id) X(thread_frame) X(thread_cframe)                            \
    X(cframe_frame) X(cframe_previous)                                                      \
    X(frame_previous) X(frame_code) X(frame_instruction) X(frame_mark)                      \
    X(code_name) X(code_file) X(code_first_line) X(code_lines) X(code_instructions)         \
    X(object_type) X(bytes_size) X(bytes_data) X(text_state) X(text_length) X(text_data)
/* clang-format on */

#define PYTHON_OFFSET_MEMBER(name) __u32 name;

struct python_layout {
    __u32 minor; /* of the version 3.MINOR */
    PYTHON_OFFSETS(PYTHON_OFFSET_MEMBER)
};

/*
 * Stands for a process. These addresses change with each exec, and a fork keeps them, so a forked
 * worker is known from its first sample. Unlike a pid, they are the same in every namespace.
 */
struct python_key {
    __u64 code_start, code_end, stack_start;
};

struct python_interpreter {
    __u64 runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
    struct python_layout layout;
    __u32 frame_size, code_size; /* up to the end of the last member that is needed */
};

#define LONGEST_PYTHON_TEXT 1024
#define LONGEST_LINE_TABLE 16384
#define MOST_PYTHON_FRAMES 512
#define PYTHON_CODE_BITS 6
#define PYTHON_CODE_SLOTS (1 << PYTHON_CODE_BITS)

/* A stack comes in pieces, leaf first. Each is this head and then some frames. */
struct python_piece {
    __u32 size; /* of the frames */
    __u16 minor;
    __u8 is_first;
    __u8 ending; /* enum python_ending */
};

enum python_ending {
    PYTHON_GOES_ON,
    PYTHON_WHOLE,
    PYTHON_WHOLE_WITHOUT_ANCHORS, /* a call was just beginning or ending, so they are off by one */
    PYTHON_CUT,
};

enum {
    FRAME_HAS_CODE = 1,
    FRAME_REPEATS_CODE = 2, /* its code is that of the last frame that had its slot */
    FRAME_REPEATS_FILE = 4, /* its file is the last one that was sent */
    FRAME_ENDS_CALL = 8,    /* it is the outermost that one call of the interpreter's loop runs */
};

/* It is followed by the name, the file and the line table, and then by padding to 8 bytes. */
struct python_frame {
    __u64 anchor;      /* an address in the native frame of that call, or 0 */
    __s32 instruction; /* in bytes; negative before the first */
    __s32 first_line;
    __u16 name_size, file_size, lines_size;
    __u8 name_width : 4, file_width : 4; /* bytes for each character; 0 if it could not be read */
    __u8 flags;
    __u8 slot; /* of its code */
};
