/* The tables by which a code object maps its instructions to lines. */
#pragma once

#include "base/cursor.h"

/* `instruction` is in bytes. Gives 0 if it has no line, or lies beyond the part that was copied. */
uint32_t python_line_of(unsigned minor, struct cursor table, int32_t first_line,
                        int32_t instruction);
