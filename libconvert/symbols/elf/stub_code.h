/* The instructions of PLT stubs, as bfd, gold, lld and mold write them for x86-64 and AArch64. */
#pragma once

#include "base/cursor.h"

enum stub_kind {
    STUB_NONE,   /* other code */
    STUB_HEAD,   /* calls the dynamic loader for the lazy stubs */
    STUB_JUMP,   /* jumps to the address in a slot of the global offset table */
    STUB_NUMBER, /* the lazy half of a stub whose jump is in .plt.sec */
};

struct stub_code {
    enum stub_kind kind;
    uint64_t size;   /* with its padding */
    uint64_t target; /* the address of the slot, or the number of the relocation */
};

bool stub_code_is_known(uint16_t machine);

/* Steps over one stub, or over a few bytes of other code. The code starts at `address`. */
struct stub_code stub_code_read(uint16_t machine, struct cursor *code, uint64_t address);
