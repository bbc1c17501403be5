/*
 * Thins out a copy of the stack. Unwinding reads only return addresses and saved addresses of
 * frames. The other words are the program's data, which is large, changes all the time and may be
 * secret, so they are left out.
 */
#pragma once

#include "base/text.h"
#include "record/code_pages.h"

struct stack_copy {
    const uint64_t *words;
    size_t count;
    uint64_t start; /* the address of the first */
};

/* Appends a part of an annex, of at most `room` bytes. Marks the pages that it points into. */
void sparse_stack_add(struct code_pages *pages, struct stack_copy copy, size_t room,
                      struct text *annex);
