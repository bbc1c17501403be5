#include "record/sparse_stack.h"

#include "events/prec_abi.h"
#include "record/bytes.h"

/* A word that points no further above the stack pointer than this may be the address of a frame. */
#define LARGEST_STACK (UINT64_C(8) << 20)
#define MOST_WORDS 8192
#define HEAD_SIZE 16

/* AArch64 keeps a signature in the upper bits of a return address. */
#if defined(__x86_64__)
#define BITS_OF_NO_ADDRESS (UINT64_MAX << 47)
#else
#define BITS_OF_NO_ADDRESS 0
#endif

void sparse_stack_add(struct code_pages *pages, struct stack_copy copy, size_t room,
                      struct text *annex)
{
    uint16_t places[MOST_WORDS + 1];
    size_t kept = 0, count = MIN(copy.count, MOST_WORDS);
    if (room < HEAD_SIZE + 8)
        return;
    /* No branch depends on the words, since none could be predicted. */
    for (size_t i = 0; i < count; i++) {
        uint64_t word = copy.words[i];
        bool is_code = page_is_set(pages->mapped, word) & !(word & BITS_OF_NO_ADDRESS);
        places[kept] = (uint16_t)i;
        kept += (is_code & (word >> CODE_PAGE_SHIFT != 0)) | (word - copy.start < LARGEST_STACK);
    }
    size_t fitting = (room - HEAD_SIZE - 8) / (sizeof *copy.words + sizeof *places);
    if (kept > fitting)
        count = places[kept = fitting];

    size_t gaps_size = kept * sizeof *places, padding = -gaps_size % 8;
    text_add(annex, ANNEX_SPARSE_STACK);
    add_u32(annex, (uint32_t)(8 + kept * sizeof *copy.words + gaps_size + padding));
    add_u32(annex, (uint32_t)count);
    add_u32(annex, (uint32_t)kept);
    for (size_t i = 0; i < kept; i++) {
        add_u64(annex, copy.words[places[i]]);
        page_set(pages->sampled, copy.words[places[i]]);
    }
    /* Gaps stay the same when the stack grows, so they compress better than places. */
    for (size_t i = kept; i-- > 1;)
        places[i] -= places[i - 1];
    text_add_bytes(annex, places, gaps_size);
    add_zeros(annex, padding);
}
