/*
 * Python's frames. A BPF program on the sampling events walks them at the very instant of each
 * sample, and sends them through the same buffer just ahead of it. The recorder tells the program
 * where each interpreter lies, names the frames, and appends them to the sample.
 */
#pragma once

#include "record/python/frames.h"
#include "record/python/program.h"

struct python_process {
    int pid;

    struct loop_code loop;
};

/* A zeroed one reads no frames. */
struct python {
    struct feedback *feedback;      /* NULL unless the frames are wanted */
    struct python_program *program; /* NULL if they cannot be read */
    pconv_error *obstacle;          /* why not */
    bool has_told_obstacle;
    const char *told_of_build;
    TABLE(struct python_process, pid) processes;
    VEC(struct waiting_stack) waiting; /* by CPU */
    struct python_namer namer;
};

/* If the program cannot be loaded, a warning says so once a Python is met. */
void python_open(struct python *python, struct feedback *feedback);
void python_connect(struct python *python, const struct rings *rings);
void python_deinit(struct python *python);

MUST_CHECK pconv_error *python_note_mapping(struct python *python, const struct map_record *map,
                                            const struct python_build *build);
MUST_CHECK pconv_error *python_note_fork(struct python *python, int child, int parent);

/* Takes one of the program's records. */
MUST_CHECK pconv_error *python_take_piece(struct python *python,
                                          const struct perf_event_header *record);
/* For when records were lost, since the sample of the pieces that are waiting may be among them. */
void python_drop_pieces(struct python *python, uint32_t cpu);

struct sampled_thread {
    int pid, tid;
    uint32_t cpu;
};

/* Appends a part of at most `room` bytes to a sample's annex, if its process runs Python. */
MUST_CHECK pconv_error *python_add_frames(struct python *python, struct sampled_thread thread,
                                          size_t room, struct text *annex);
