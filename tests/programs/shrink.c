/* A plug-in that reads nothing, and cuts the file "input" short when it is shown an input. */
#include <libconvert/plugin.h>
#include <unistd.h>

static bool cut(const uint8_t *head, size_t size)
{
    (void)head;
    return truncate("input", (off_t)size / 2) != 0;
}

static pconv_error *read_nothing(pconv_builder *builder, const pconv_input *input)
{
    (void)builder, (void)input;
    return NULL;
}

pconv_error *pconv_plugin_init(const pconv_host *host, pconv_options *options)
{
    static const pconv_format format = {
        sizeof format,       "cut", "", .traits = PCONV_FORMAT_BINARY, .recognize = cut,
        .read = read_nothing};
    return host->options_add_format(options, &format);
}
