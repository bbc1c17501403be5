/* What runtimes pack into the names of their generated code. */
#pragma once

#include "base/arena.h"
#include "symbols/answers.h"
#include "symbols/jit/table.h"

/*
 * Describes the code as a whole: the function without its tier, and the file and line that its
 * name gives. New strings go into the arena.
 */
MUST_CHECK pconv_error *jit_describe(const struct jit_code *code, bool as_written,
                                     struct arena *arena, struct source_frame *frame);

/* Moves a described frame to the line of one instruction, where the code has a line table. */
void jit_place_frame(const struct jit_code *code, uint64_t offset, struct source_frame *frame);

bool jit_is_v8(const struct jit_code *code);

/* V8 also lists the bytecode of interpreted functions, which lies in no executable memory. */
static inline bool jit_may_be_bytecode(const struct jit_code *code)
{
    return starts_with(strchrnul(code->name, ':'), ":~");
}

static inline bool jit_is_python(const struct jit_code *code)
{
    return starts_with(code->name, "py::");
}
