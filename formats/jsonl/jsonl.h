#pragma once

#include "formats/format.h"
#include "model/stand_ins.h"

/* Ends the event's name in the samples of a comparison's base. */
#define BASE_EVENT_SUFFIX " (base)"

/* The anchor that a kernel's frame has without saying so, given the address of its offset 0. */
static inline const char *implied_anchor(uint64_t base)
{
    return base == LINKED_KERNEL ? "_text" : "";
}

pconv_error *jsonl_write(const pconv_profile *view, pconv_sink *sink);
