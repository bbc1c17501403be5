/* Text as editors and shells save it. */
#include "base/file.h"
#include "base/input.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>

#define STEP ((size_t)64 << 10)
#define WINDOWS "WINDOWS-1252"

/* Without a mark, UTF-16 shows in the zero halves of its ASCII characters. */
static const char *utf16_kind(const struct text *head)
{
    const uint8_t *bytes = (const uint8_t *)head->data;
    if (head->size < 4)
        return NULL;
    if (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2))
        return "UTF-16";
    size_t zeros[2] = {0}, looked_at = MIN(head->size, 512);
    for (size_t i = 0; i < looked_at; i++)
        zeros[i % 2] += !bytes[i];
    if (MIN(zeros[0], zeros[1]) > looked_at / 64 || MAX(zeros[0], zeros[1]) < looked_at * 3 / 8)
        return NULL;
    return zeros[1] > zeros[0] ? "UTF-16LE" : "UTF-16BE";
}

/* Letters that are no UTF-8, in text that has nothing else odd about it. */
static bool is_windows_text(const struct text *head)
{
    bool has_letters = false;
    const uint8_t *bytes = (const uint8_t *)head->data;
    for (size_t i = 0; i + 1 < head->size; i++) {
        if (LIKELY(bytes[i] >= ' ' && bytes[i] < 0x80))
            continue;
        if ((bytes[i] < ' ' && (!bytes[i] || !strchr("\t\r\n", bytes[i]))) || bytes[i] >= 0xfe ||
            (bytes[i] >= 0xc2 && (bytes[i + 1] & 0xc0) == 0x80))
            return false;
        /* These start a character of UTF-8 that a 15-byte thread name cut off, more often than a
         * word. */
        has_letters |= bytes[i] >= 0xc4 && bytes[i] != 0xd0 && bytes[i] != 0xd1;
    }
    return has_letters;
}

struct recoding {
    iconv_t converter;
    bool converts, mends_line_ends;
    int spool;
    char from[STEP], to[3 * STEP];
};

static void recoding_destroy(struct recoding **recoding)
{
    if (*recoding && (*recoding)->converts)
        iconv_close((*recoding)->converter);
    if (*recoding)
        file_close(&(*recoding)->spool);
    free(*recoding);
}

/* Returns how much of the piece it used. A character that is cut off waits for the next piece. */
static size_t recode_piece(struct recoding *recoding, size_t size, size_t unit, bool is_last,
                           size_t *made)
{
    char *from = recoding->from, *to = recoding->to;
    size_t left = size, room = sizeof recoding->to;
    if (!recoding->converts) {
        to = mempcpy(to, from, left);
        left = 0;
    }
    while (left && iconv(recoding->converter, &from, &left, &to, &room) == (size_t)-1 &&
           (errno == EILSEQ || is_last) && room >= 3) {
        to = mempcpy(to, "\xef\xbf\xbd", 3);
        room -= 3;
        from += MIN(unit, left);
        left -= MIN(unit, left);
    }
    *made = (size_t)(to - recoding->to);
    for (size_t i = 0; recoding->mends_line_ends && i < *made; i++)
        recoding->to[i] = recoding->to[i] == '\r' ? '\n' : recoding->to[i];
    return size - left;
}

static pconv_error *recode(pconv_input *input, const char *encoding, bool mends_line_ends)
{
    SCOPED(recoding_destroy) struct recoding *recoding = malloc(sizeof *recoding);
    TRY_ALLOC(recoding);
    recoding->spool = -1;
    recoding->mends_line_ends = mends_line_ends;
    recoding->converts =
        encoding && (intptr_t)(recoding->converter = iconv_open("UTF-8", encoding)) != -1;
    if (encoding && !recoding->converts)
        return error_from_errno("%s: cannot convert from %s", input->name, encoding);
    TRY(file_create_spool(&recoding->spool));
    uint64_t total = 0;
    for (uint64_t offset = 0; offset < input->size;) {
        size_t size = (size_t)MIN(STEP, input->size - offset), made;
        TRY(file_read_at(input->fd, input->name, offset, recoding->from, size));
        offset += recode_piece(recoding, size, encoding && same_text(encoding, WINDOWS) ? 1 : 2,
                               offset + size == input->size, &made);
        TRY(file_write(recoding->spool, SPOOL_NAME, recoding->to, made));
        total += made;
    }
    int original = input->fd;
    input->fd = recoding->spool;
    input->size = total;
    recoding->spool = original;
    return NULL;
}

pconv_error *input_recode_text(pconv_input *input, struct text *head, struct feedback *feedback)
{
    const char *encoding = utf16_kind(head);
    if (!encoding && is_windows_text(head)) {
        encoding = WINDOWS;
        TRY(feedback_warn(feedback, "%s: it is not UTF-8, and is read as Windows-1252",
                          input->name));
    }
    bool has_bare_returns =
        memchr(head->data, '\r', head->size) && !memchr(head->data, '\n', head->size);
    if (!encoding && !has_bare_returns)
        return NULL;
    TRY(recode(input, encoding, has_bare_returns));
    return input_read_head(input, head);
}
