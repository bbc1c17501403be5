#include "io/recode.h"

#include "io/file.h"

#include <errno.h>
#include <iconv.h>

#define STEP ((size_t)64 << 10)
#define UTF16_UNIT 2

struct recoder {
    iconv_t converter;
    bool converts, mends_line_ends;
};

static void recoder_deinit(struct recoder *recoder)
{
    if (recoder->converts)
        iconv_close(recoder->converter);
}

static pconv_error *recoder_init(struct recoder *recoder, const struct text *head)
{
    if (head->size < UTF16_UNIT)
        return NULL;
    recoder->mends_line_ends =
        !memchr(head->data, '\n', head->size) && memchr(head->data, '\r', head->size);
    if (memcmp(head->data, "\xff\xfe", 2) != 0 && memcmp(head->data, "\xfe\xff", 2) != 0)
        return NULL;
    recoder->converter = iconv_open("UTF-8", "UTF-16");
    recoder->converts = (intptr_t)recoder->converter != -1;
    return recoder->converts ? NULL : error_from_errno("cannot convert from UTF-16");
}

static bool is_needed(const struct recoder *recoder)
{
    return recoder->converts || recoder->mends_line_ends;
}

/* Replaces `made`. A character that is cut off stays in *left, unless the piece is the last. */
static pconv_error *recode_piece(const struct recoder *recoder, char *from, size_t *left,
                                 bool is_last, struct text *made)
{
    size_t room = 2 * *left + strlen(REPLACEMENT_CHARACTER);
    made->size = 0;
    char *to = text_room(made, room);
    TRY_ALLOC(to);
    if (!recoder->converts) {
        to = mempcpy(to, from, *left);
        *left = 0;
    }
    while (*left && iconv(recoder->converter, &from, left, &to, &room) == (size_t)-1 &&
           (errno == EILSEQ || is_last)) {
        to = stpcpy(to, REPLACEMENT_CHARACTER);
        room -= strlen(REPLACEMENT_CHARACTER);
        from += MIN(UTF16_UNIT, *left);
        *left -= MIN(UTF16_UNIT, *left);
    }
    made->size = (size_t)(to - made->data);
    for (size_t i = 0; recoder->mends_line_ends && i < made->size; i++)
        if (made->data[i] == '\r')
            made->data[i] = '\n';
    return NULL;
}

pconv_error *text_recode(struct text *content, bool *was_recoded)
{
    SCOPED(recoder_deinit) struct recoder recoder = {0};
    TRY(recoder_init(&recoder, content));
    if (was_recoded)
        *was_recoded = is_needed(&recoder);
    if (!is_needed(&recoder))
        return NULL;
    AUTO_FREE struct text original = *content;
    *content = (struct text){0};
    return recode_piece(&recoder, original.data, &original.size, true, content);
}

pconv_error *input_recode_text(pconv_input *input, struct text *head)
{
    SCOPED(recoder_deinit) struct recoder recoder = {0};
    TRY(recoder_init(&recoder, head));
    if (!is_needed(&recoder))
        return NULL;
    AUTO_FREE char *piece = malloc(STEP);
    AUTO_FREE struct text made = {0};
    AUTO_CLOSE int spool = -1;
    TRY_ALLOC(piece);
    TRY(file_create_spool(&spool));
    uint64_t total = 0;
    for (uint64_t offset = 0; offset < input->size;) {
        size_t size = (size_t)MIN(STEP, input->size - offset), left = size;
        TRY(file_read_at(input->fd, input->name, offset, piece, size));
        TRY(recode_piece(&recoder, piece, &left, offset + size == input->size, &made));
        TRY(file_write(spool, SPOOL_NAME, made.data, made.size));
        offset += size - left;
        total += made.size;
    }
    TRY(input_check_unchanged(input));
    file_close(&input->fd);
    input->fd = spool;
    input->size = total;
    input->is_in_place = false;
    spool = -1;
    return input_read_head(input, head);
}
