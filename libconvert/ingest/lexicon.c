#include "ingest/lexicon.h"

pconv_error *lexicon_add(struct lexicon *lexicon, const char *text, size_t length, uint32_t *id)
{
    const size_t word = sizeof *lexicon->words.items;
    size_t words = (sizeof(struct term) + length + word - 1) / word;
    TRY(vec_reserve(&lexicon->words, words));
    TRY(index_add(&lexicon->index, hash_bytes(text, length), lexicon->words.count + 1));
    *id = (uint32_t)lexicon->words.count + 1;
    lexicon->words.count += words;
    struct term *term = lexicon_term(lexicon, *id);
    *term = (struct term){NO_ID, (uint32_t)length};
    if (length)
        memcpy(term->text, text, length);
    return NULL;
}

void lexicon_deinit(struct lexicon *lexicon)
{
    free(lexicon->words.items);
    index_deinit(&lexicon->index);
}
