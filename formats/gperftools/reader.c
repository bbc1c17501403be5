#include "formats/gperftools/gperftools.h"

static bool recognize_gperftools(const uint8_t *head, size_t size)
{
    return gperftools_is_cpu(head, size) || gperftools_is_text(head, size);
}

static pconv_error *read_gperftools(pconv_builder *builder, const pconv_input *input)
{
    AUTO_FREE struct text head = {0};
    TRY(input_read_head(input, &head));
    return gperftools_is_cpu((const uint8_t *)head.data, head.size)
               ? gperftools_read_cpu(builder, input)
               : gperftools_read_text(builder, input);
}

const pconv_format gperftools_format = {
    .size = sizeof(pconv_format),
    .name = "gperftools",
    .description = "CPU, heap, growth and contention profiles of gperftools, and Go's as text",
    .recognize = recognize_gperftools,
    .read = read_gperftools,
    .traits = PCONV_FORMAT_BINARY,
};
