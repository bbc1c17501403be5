#include "formats/perf/annex.h"

#define MOST_WORDS 8192

struct cursor annex_find(struct cursor annex, const char *tag)
{
    while (annex.left) {
        const uint8_t *found = cursor_take(&annex, ANNEX_TAG_SIZE);
        struct cursor content = cursor_split(&annex, cursor_u32(&annex));
        if (!annex.overrun && memcmp(found, tag, ANNEX_TAG_SIZE) == 0)
            return content;
    }
    return (struct cursor){0};
}

pconv_error *spread_stack_fill(struct spread_stack *spread, struct cursor part,
                               struct cursor *stack)
{
    if (!spread->words) {
        TRY_ALLOC(spread->words = malloc(MOST_WORDS * sizeof *spread->words));
        for (size_t i = 0; i < MOST_WORDS; i++)
            spread->words[i] = OMITTED_WORD;
    }
    uint64_t count = cursor_u32(&part), kept = cursor_u32(&part);
    struct cursor words = cursor_split(&part, 8 * kept), gaps = cursor_split(&part, 2 * kept);
    if (part.overrun || count > MOST_WORDS)
        return NULL;
    spread->gaps = gaps;
    for (size_t at = 0; gaps.left;)
        spread->words[(at += cursor_u16(&gaps)) % MOST_WORDS] = cursor_u64(&words);
    *stack = cursor_over(spread->words, count * sizeof *spread->words, false);
    return NULL;
}

void spread_stack_clear(struct spread_stack *spread)
{
    for (size_t at = 0; spread->gaps.left;)
        spread->words[(at += cursor_u16(&spread->gaps)) % MOST_WORDS] = OMITTED_WORD;
}
