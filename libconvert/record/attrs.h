/* From what a user wants sampled to the events' attrs. */
#pragma once

#include "events/attach.h"

#include <libconvert/recorder.h>

#if defined(__x86_64__)
#define UNWINDING_REGISTERS UINT64_C(0xff0fff) /* all but the data segments */
#define STACK_POINTER_INDEX 7
#define LINK_REGISTER 0
#elif defined(__aarch64__)
#define UNWINDING_REGISTERS ((UINT64_C(1) << 33) - 1)
#define STACK_POINTER_INDEX 31
#define LINK_REGISTER (UINT64_C(1) << 30)
#else
#define UNWINDING_REGISTERS 0
#define STACK_POINTER_INDEX 0
#define LINK_REGISTER 0
#endif

/* Elsewhere than on x86-64 and AArch64, the automatic way is to follow frame pointers. */
static inline bool sampling_thins_stacks(const pconv_sampling *sampling)
{
    return sampling->call_graph == PCONV_CALL_GRAPH_AUTO && UNWINDING_REGISTERS != 0;
}

/* The size to ask for, for each CPU. */
uint64_t sampling_buffer_size(const pconv_sampling *sampling);

/* Fills in the attachment's events to suit buffers of this size, and opens them. */
MUST_CHECK pconv_error *sampling_open(const pconv_sampling *sampling, uint64_t buffer_size,
                                      struct attachment *attachment);
