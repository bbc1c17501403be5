/*
 * one_mapping OPTION PATH BUILD_ID START LIMIT OFFSET ADDRESS
 * Gives a builder one mapping and one sample, and prints as JSON what the profile says of them.
 */
#include <inttypes.h>
#include <libconvert/libconvert.h>
#include <stdio.h>
#include <stdlib.h>

static void check(pconv_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", pconv_error_get_message(error));
        _Exit(1);
    }
}

static pconv_error *print_mapping(void *stream, const pconv_mapping *mapping)
{
    fprintf(
        stream,
        "[\"%s\", \"%s\", %" PRIu64 ", %" PRIu64 ", %" PRIu64 ", %u, %" PRIu64 ", %" PRIu64 "]\n",
        mapping->path, mapping->build_id ? mapping->build_id : "", mapping->start, mapping->limit,
        mapping->offset, mapping->elf_type, mapping->segment_offset, mapping->segment_address);
    return NULL;
}

static pconv_error *print_sample(void *stream, const pconv_sample *sample)
{
    const pconv_answer *leaf = sample->stack[0];
    fprintf(stream, "[\"%s\", %" PRIu64 ", %" PRIu64 "]\n",
            leaf->frame ? leaf->frame->function : "", leaf->address, leaf->offset);
    return NULL;
}

int main(int count, char **words)
{
    if (count != 8)
        return 2;
    uint64_t numbers[4];
    for (int i = 0; i < 4; i++)
        numbers[i] = strtoull(words[4 + i], NULL, 10);
    pconv_options *options;
    pconv_builder *builder;
    pconv_profile *profile;
    check(pconv_options_new(&options));
    check(pconv_options_set(options, words[1], NULL));
    check(pconv_builder_new(options, NULL, &builder));
    pconv_raw_sample sample = {sizeof sample,       .pid = -1,       .tid = -1,
                               .user = &numbers[3], .user_depth = 1, .value = 1};
    check(pconv_builder_add_sample(builder, &sample));
    check(pconv_builder_add_mapping(builder, -1, numbers[0], numbers[1], numbers[2], words[2],
                                    *words[3] ? words[3] : NULL));
    check(pconv_builder_finish(builder, &profile));
    check(pconv_profile_each_mapping(profile, print_mapping, stdout));
    check(pconv_profile_each_sample(profile, false, print_sample, stdout));
    pconv_profile_free(profile);
    pconv_options_free(options);
    return 0;
}
