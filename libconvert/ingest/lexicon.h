/*
 * What one thread knows of the texts that it has read. Every frame of a text input is looked up
 * here, so a term holds its own text, and a look-up loads only a slot and a term.
 */
#pragma once

#include "base/hash_index.h"
#include "base/vec.h"

struct term {
    uint32_t meaning; /* a frame, an event or a new text of the chunk being read; or NO_ID */
    uint32_t length;
    uint32_t caller;         /* of a frame: the term that followed it last, or 0 */
    bool has_changed_caller; /* the last time, so the next is not worth guessing */
    char text[];             /* not terminated */
};

/* Terms move as it grows, so they go by their numbers, which are never 0. A zeroed one is empty. */
struct lexicon {
    VEC(uint32_t) words; /* the terms, one after another */
    struct index index;
};

static inline struct term *lexicon_term(const struct lexicon *lexicon, uint32_t id)
{
    return (struct term *)&lexicon->words.items[id - 1];
}

static inline bool term_is(const struct term *term, const char *text, size_t length)
{
    return term->length == length && (!length || memcmp(term->text, text, length) == 0);
}

/* For a text that is not there yet. */
MUST_CHECK pconv_error *lexicon_add(struct lexicon *lexicon, const char *text, size_t length,
                                    uint32_t *id);

/* Finds the text's term, or adds one that has no meaning yet. */
MUST_CHECK static inline pconv_error *lexicon_intern(struct lexicon *lexicon, const char *text,
                                                     size_t length, uint32_t *id)
{
    struct index_probe probe = index_probe(&lexicon->index, hash_bytes(text, length));
    while ((*id = index_next(&probe)) != NO_ID)
        if (term_is(lexicon_term(lexicon, *id), text, length))
            return NULL;
    return lexicon_add(lexicon, text, length, id);
}

void lexicon_deinit(struct lexicon *lexicon);
