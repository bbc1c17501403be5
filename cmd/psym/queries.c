/* Parses words as addresses, and looks them up in batches, which is much faster than one by one. */
#include "psym/psym.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BUFFER_SIZE ((size_t)4 << 20)
#define BATCH_SIZE ((size_t)1 << 17)
#define LONGEST_SHOWN 64

struct batch {
    pconv_symbols *symbols;
    const struct style *style;
    size_t count, warnings;
    bool all_readable;
    struct query queries[BATCH_SIZE];
    uint64_t addresses[BATCH_SIZE];
};

/* Exits if an allocation failed. */
static void *check(const struct style *style, void *memory)
{
    if (memory)
        return memory;
    perror(style->command->name);
    exit(EXIT_FAILED);
}

bool parse_address(const char *word, size_t length, uint64_t *address)
{
    size_t at = length > 2 && word[0] == '0' && (word[1] | 0x20) == 'x' ? 2 : 0;
    for (*address = 0; at < length; at++) {
        unsigned char digit = (unsigned char)word[at];
        if (!isxdigit(digit) || *address >> 60)
            return false;
        *address = *address << 4 | (digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    return length;
}

size_t print_warnings(const pconv_symbols *symbols, const struct style *style, size_t first)
{
    for (const char *warning; (warning = pconv_symbols_warning(symbols, first)); first++)
        if (!style->quiet)
            fprintf(stderr, "warning: %s\n", warning);
    return first;
}

static void flush(struct batch *batch)
{
    const struct style *style = batch->style;
    size_t addresses = 0, answered = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (!batch->queries[i].unreadable)
            batch->addresses[addresses++] = batch->queries[i].address + style->base;
    exit_on_error(style->command,
                  pconv_symbols_look_up(batch->symbols, batch->addresses, addresses));
    batch->warnings = print_warnings(batch->symbols, style, batch->warnings);
    for (struct query *query = batch->queries; query < batch->queries + batch->count; query++) {
        style->print(style->context, query,
                     query->unreadable ? NULL : pconv_symbols_answer(batch->symbols, answered++));
        free(query->unreadable);
    }
    batch->count = 0;
    if (fflush(stdout) != 0)
        finish(style->command, EXIT_FAILED);
}

static void add_word(struct batch *batch, const char *word, size_t length)
{
    struct query *query = &batch->queries[batch->count++];
    query->unreadable = NULL;
    if (!parse_address(word, length, &query->address)) {
        *query = (struct query){
            0, check(batch->style, strndup(word, length < LONGEST_SHOWN ? length : LONGEST_SHOWN))};
        batch->all_readable = false;
    }
    if (batch->count == BATCH_SIZE)
        flush(batch);
}

static void add_line(struct batch *batch, const char *at, const char *end)
{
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
    struct batch *batch = check(style, calloc(1, sizeof *batch));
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
    char *buffer = check(style, malloc(BUFFER_SIZE));
    size_t size = 0;
    for (bool is_first = true;; is_first = false) {
        ssize_t got;
        while ((got = read(STDIN_FILENO, buffer + size, BUFFER_SIZE - size)) < 0 && errno == EINTR)
            continue;
        if (got < 0) {
            fprintf(stderr, "%s: standard input: cannot read: %s\n", style->command->name,
                    strerror(errno));
            exit(EXIT_FAILED);
        }
        size += (size_t)got;
        /* Skip a UTF-8 byte order mark. */
        char *at = buffer + (is_first && size >= 3 && !memcmp(buffer, "\xef\xbb\xbf", 3) ? 3 : 0),
             *limit = buffer + size;
        for (char *line_end; (line_end = memchr(at, '\n', (size_t)(limit - at))); at = line_end + 1)
            add_line(batch, at, line_end);
        if (at < limit && (!got || limit - at == BUFFER_SIZE)) {
            add_line(batch, at, limit);
            at = limit;
        }
        if (!got)
            break;
        size = (size_t)(limit - at);
        memmove(buffer, at, size);
        flush(batch);
    }
    free(buffer);
    return end(batch);
}
