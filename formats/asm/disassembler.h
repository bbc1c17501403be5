/* Turns machine code into text, through Capstone, which is loaded only when it is first needed. */
#pragma once

#include "base/string_pool.h"
#include "model/machine_code.h"

struct instruction {
    uint64_t address;
    uint32_t size;
    uint32_t text;   /* in the listing's pool */
    bool has_target; /* it calls or jumps to a fixed address */
    uint64_t target;
};

/* A zeroed one is empty. */
struct disassembly {
    VEC(struct instruction) instructions;
    struct string_pool texts;
};

void disassembly_deinit(struct disassembly *disassembly);

bool disassembler_knows(uint16_t machine);

/*
 * `starts` has ascending addresses at which instructions are known to start, because they ran. They
 * bring the listing back in step after data that lies among the code.
 */
MUST_CHECK pconv_error *disassemble(const struct machine_code *code, const uint64_t *starts,
                                    size_t start_count, struct disassembly *disassembly);
