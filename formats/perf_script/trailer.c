#include "formats/perf_script/trailer.h"

#include "base/scan.h"

#define ADDRESS_WIDTH 16

static bool is_made_of(const char *text, size_t length, const char *characters)
{
    return length && bytes_span(text, length, characters) == length;
}

static bool is_page_size(const char *word, size_t length)
{
    return bytes_are(word, length, "N/A") ||
           (is_made_of(word, length - 1, "0123456789") && is_made_of(word + length - 1, 1, "KMG"));
}

/* Such as 0x4011d6/0x401136/P/-/-/0. */
static bool is_branch(const char *word, size_t length)
{
    return length > 2 && !memcmp(word, "0x", 2) && memmem(word, length, "/0x", 3);
}

/* A frame's line has few spaces, so checking each is quicker than searching for each label. */
static size_t length_before_label(const char *text, size_t length)
{
    const char *end = text + length;
    for (const char *at = text; (at = memchr(at, ' ', (size_t)(end - at))); at++) {
        size_t left = (size_t)(end - at);
        if (bytes_start_with(at, left, " ABI:") || bytes_start_with(at, left, " ilen: ") ||
            bytes_start_with(at, left, " insn: ") ||
            (at > text && at[-1] == '\t' && bytes_start_with(at, left, " IPC: ")))
            return (size_t)(at - text);
    }
    return length;
}

/* The length of the text without the fields. */
static size_t length_before_trailer(const char *text, size_t length)
{
    length = length_before_label(text, length);
    for (;;) {
        while (length && is_blank(text[length - 1]))
            length--;
        size_t word = length, start;
        while (word && !is_blank(text[word - 1]))
            word--;
        for (start = word; start && is_blank(text[start - 1]);)
            start--;
        bool is_address = length - start == ADDRESS_WIDTH &&
                          is_made_of(text + word, length - word, "0123456789abcdef");
        if (start == word || !(is_address || is_page_size(text + word, length - word) ||
                               is_branch(text + word, length - word)))
            return length;
        length = start;
    }
}

bool trailer_fills_line(const struct line_span *line)
{
    return is_blank(*line->text) && !length_before_trailer(line->text, line->length);
}

void trailer_cut(char *text)
{
    text[length_before_trailer(text, strlen(text))] = '\0';
}
