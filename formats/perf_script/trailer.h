/*
 * The fields that perf script prints after a sample's frames: registers, branches, the instruction,
 * the physical address, page sizes and IPC. After a callchain they have a line of their own.
 */
#pragma once

#include "io/lines.h"

bool trailer_fills_line(const struct line_span *line);

/* Cuts them off the text that follows a frame's address. */
void trailer_cut(char *text);
