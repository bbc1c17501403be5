/* Loads walk.bpf.c into the kernel, through libbpf, and connects it to the buffers. */
#pragma once

#include "record/python/walk.h"
#include "record/rings.h"

struct python_program;

/* The error says what is lacking. */
MUST_CHECK pconv_error *python_program_load(struct python_program **program);
/* Accepts NULL. */
void python_program_destroy(struct python_program *program);

/* What to attach to the events. */
int python_program_fd(const struct python_program *program);
/* Its pieces arrive as samples of events of their own, with a thread, a time, a CPU and raw data.
 */
MUST_CHECK pconv_error *python_program_connect(struct python_program *program,
                                               const struct rings *rings);
/* Does nothing if the process has ended. */
void python_program_watch(const struct python_program *program, int pid,
                          const struct python_interpreter *interpreter);
