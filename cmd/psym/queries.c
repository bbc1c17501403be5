/* Turns words into addresses, and looks them up in batches, which is much faster than one by one.
 */
#include "psym/psym.h"

#include "psym/input.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCH_SIZE ((size_t)1 << 17)
#define LONGEST_SHOWN 1024

struct batch {
    pconv_symbols *symbols;
    const struct style *style;
    size_t count, warnings;
    bool all_readable;
    struct query queries[BATCH_SIZE];
    uint64_t addresses[BATCH_SIZE];
};

size_t print_warnings(const pconv_symbols *symbols, const struct style *style, size_t first)
{
    for (const char *warning; (warning = pconv_symbols_warning(symbols, first)); first++)
        if (!style->quiet)
            fprintf(stderr, "warning: %s\n", warning);
    return first;
}

static void flush(void *context)
{
    struct batch *batch = context;
    const struct style *style = batch->style;
    size_t addresses = 0, answered = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->queries[i].reason)
            batch->addresses[addresses++] =
                batch->queries[i].address + (batch->queries[i].word ? 0 : style->base);
    exit_on_error(style->command,
                  pconv_symbols_look_up(batch->symbols, batch->addresses, addresses));
    batch->warnings = print_warnings(batch->symbols, style, batch->warnings);
    for (struct query *query = batch->queries; query < batch->queries + batch->count; query++) {
        style->print(style->context, query,
                     query->reason ? NULL : pconv_symbols_answer(batch->symbols, answered++));
        free(query->word);
    }
    batch->count = 0;
    if (fflush(stdout) != 0)
        finish(style->command, EXIT_FAILED);
}

static void add_query(struct batch *batch, struct query query, const char *word, size_t length)
{
    if (word)
        query.word = allocated(strndup(word, length < LONGEST_SHOWN ? length : LONGEST_SHOWN));
    batch->queries[batch->count++] = query;
    batch->all_readable &= !query.reason;
    if (batch->count == BATCH_SIZE)
        flush(batch);
}

static void add_word(struct batch *batch, const char *word, size_t length)
{
    uint64_t address;
    if (parse_address(word, length, &address)) {
        add_query(batch, (struct query){address}, NULL, 0);
        return;
    }
    struct places places = {.reason = "not a hexadecimal address"};
    if (may_be_name(word, length))
        places = find_places(batch->style->command, batch->symbols, word, length);
    if (places.count > 1 && batch->style->word_per_line)
        places.count = 0;
    for (size_t i = 0; i < places.count; i++)
        add_query(batch, (struct query){places.addresses[i]}, word, length);
    if (!places.count)
        add_query(batch, (struct query){.reason = places.reason}, word, length);
    free(places.addresses);
}

static void add_line(void *context, const char *at, size_t length)
{
    struct batch *batch = context;
    const char *end = at + length;
    /* Skip a UTF-8 byte order mark. */
    at += length >= 3 && memcmp(at, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    do {
        while (at < end && isspace((unsigned char)*at))
            at++;
        const char *word = at;
        while (at < end && !isspace((unsigned char)*at))
            at++;
        if (at > word || batch->style->word_per_line)
            add_word(batch, word, (size_t)(at - word));
    } while (at < end && !batch->style->word_per_line);
}

static struct batch *start(pconv_symbols *symbols, const struct style *style)
{
    static char output[1 << 16];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    struct batch *batch = allocated(calloc(1, sizeof *batch));
    batch->symbols = symbols;
    batch->style = style;
    batch->all_readable = true;
    return batch;
}

static bool end(struct batch *batch)
{
    flush(batch);
    bool all_readable = batch->all_readable;
    free(batch);
    return all_readable;
}

bool answer_words(pconv_symbols *symbols, const struct style *style, char *const *words,
                  size_t count)
{
    struct batch *batch = start(symbols, style);
    for (size_t i = 0; i < count; i++)
        add_word(batch, words[i], strlen(words[i]));
    return end(batch);
}

bool answer_standard_input(pconv_symbols *symbols, const struct style *style)
{
    struct batch *batch = start(symbols, style);
    read_standard_input(style->command, (struct line_handler){add_line, flush, batch});
    return end(batch);
}
