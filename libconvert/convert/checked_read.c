#include "convert/checked_read.h"

/* The kernel cuts a thread's name at this length, even inside a character. */
#define CUT_THREAD_NAME 15
#define LONGEST_CUT_CHARACTER 3

/*
 * Warns of bytes that are not UTF-8. Checking each distinct name is cheaper than checking the
 * input.
 */
static pconv_error *warn_of_bad_bytes(const pconv_builder *builder, const pconv_input *input,
                                      uint32_t first)
{
    const struct string_pool *strings = &builder->profile->strings;
    for (uint32_t id = first; id < pool_count(strings); id++) {
        const char *name = pool_text(strings, id);
        size_t length = strlen(name);
        if (utf8_length(name) + (length == CUT_THREAD_NAME ? LONGEST_CUT_CHARACTER : 0) < length)
            return feedback_warn(
                builder_feedback(builder),
                "%s: bytes that are not UTF-8 are replaced, first in \"%.80s\"; convert the file, as with `iconv -f WINDOWS-1252 -t UTF-8`",
                input->name, name);
    }
    return NULL;
}

pconv_error *read_checked(const pconv_format *format, pconv_builder *builder,
                          const pconv_input *input)
{
    struct feedback *feedback = builder_feedback(builder);
    uint32_t first_string = (uint32_t)pool_count(&builder->profile->strings);
    feedback->last_damage = 0;
    pconv_error *error = format->read(builder, input);
    /* If the file changed while it was read, report that instead of the error it caused. */
    TRY(error_first(input_check_unchanged(input), error));

    bool is_text = !(format->traits & PCONV_FORMAT_BINARY);
    if (is_text)
        TRY(warn_of_bad_bytes(builder, input, first_string));
    if (builder->has_samples)
        return NULL;
    if (is_text && feedback->last_damage)
        return error_new(PCONV_ERROR_INPUT, "no sample could be read as %s: %s", format->name,
                         pool_text(&feedback->warnings, feedback->last_damage));
    return feedback_damage(feedback, "%s: there are no samples in it (read as %s)", input->name,
                           format->name);
}
