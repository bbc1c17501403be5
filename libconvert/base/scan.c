#include "base/scan.h"

#include <iconv.h>

static int hex_digit(char character)
{
    /* A table, since a branch on digit or letter cannot be predicted. */
    static const int8_t plus_one[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    return plus_one[(uint8_t)character] - 1;
}

bool scan_hex(char **at, uint64_t *number)
{
    char *next = *at;
    if (next[0] == '0' && (next[1] | 0x20) == 'x')
        next += 2;
    uint64_t value = 0;
    const char *first = next;
    for (int digit; (digit = hex_digit(*next)) >= 0; next++) {
        if (value >> 60)
            return false;
        value = value << 4 | (uint64_t)digit;
    }
    if (next == first)
        return false;
    *number = value;
    *at = next;
    return true;
}

/* Keeps what comes before a damaged character. */
static pconv_error *convert_from_utf16(struct text *content)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return error_from_errno("cannot convert from UTF-16");
    struct text converted = {0};
    char *input = content->data, *output = text_room(&converted, 2 * content->size);
    size_t input_left = content->size, output_left = 2 * content->size;
    if (output) {
        iconv(converter, &input, &input_left, &output, &output_left);
        converted.size = (size_t)(output - converted.data);
    }
    iconv_close(converter);
    free(content->data);
    *content = converted;
    return text_error(content);
}

pconv_error *line_scanner_init(struct line_scanner *scanner, struct text *content)
{
    const char *start = text_string(content);
    if (starts_with(start, "\xff\xfe") || starts_with(start, "\xfe\xff"))
        TRY(convert_from_utf16(content));
    size_t mark = starts_with(text_string(content), "\xef\xbb\xbf") ? 3 : 0;
    TRY(text_error(content));
    *scanner =
        (struct line_scanner){.next = content->data + mark, .end = content->data + content->size};
    return NULL;
}

char *line_scanner_next(struct line_scanner *scanner)
{
    char *line = scanner->next;
    if (line >= scanner->end)
        return NULL;
    char *end = memchr(line, '\n', (size_t)(scanner->end - line));
    scanner->was_whole = end != NULL;
    scanner->next = end ? end + 1 : scanner->end;
    if (!end)
        end = scanner->end;
    while (end > line && end[-1] == '\r')
        end--;
    *end = '\0';
    scanner->number++;
    return line;
}
