#include "formats/bcc/bcc.h"
#include "formats/collapsed/collapsed.h"
#include "io/input.h"

static pconv_error *read_bcc(pconv_builder *builder, const pconv_input *input)
{
    AUTO_FREE struct text text = {0};
    TRY(input_read_head(input, &text));
    const uint8_t *head = (const uint8_t *)text.data;
    if (bcc_is_memleak(head, text.size))
        return bcc_read_memleak(builder, input);
    if (bcc_may_be_counts(head, text.size))
        return bcc_read_counts(builder, input);
    if (bcc_is_delimited(head, text.size))
        return bcc_read_delimited(builder, input);
    return collapsed_read(builder, input);
}

static bool recognize(const uint8_t *head, size_t size)
{
    return bcc_is_counts(head, size) || bcc_is_memleak(head, size) || bcc_is_delimited(head, size);
}

const pconv_format bcc_format = {
    .size = sizeof(pconv_format),
    .name = "bcc",
    .description = "the stacks of bcc's and libbpf-tools' profile, offcputime, memleak and others",
    .recognize = recognize,
    .read = read_bcc,
};
