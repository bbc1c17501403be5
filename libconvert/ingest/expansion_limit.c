#include "ingest/expansion_limit.h"

#include <inttypes.h>

/*
 * A compressed input counts as at most this many times its size, or padding would lift the limit.
 */
#define CREDITED_EXPANSION 50

#define FREE_FRAMES (UINT64_C(1) << 28)
#define FREE_NAME_BYTES (UINT64_C(1) << 30)
#define SPELLED_PER_BYTE 100
#define FREE_STORED_BYTES (UINT64_C(256) << 20)
#define STORED_PER_BYTE 16
#define ORDINARY_NAME 4096

struct expansion_limit expansion_limit_for(const struct profile *profile, const pconv_input *input)
{
    uint64_t packed = input->packed_size;
    return (struct expansion_limit){
        profile, packed ? MIN(input->size, CREDITED_EXPANSION * packed) : input->size,
        profile->stack_frames.size, profile->strings.arena.size};
}

static pconv_error *check_stored(const struct expansion_limit *expansion, const char *what,
                                 size_t bytes)
{
    if (bytes <= FREE_STORED_BYTES + STORED_PER_BYTE * expansion->size)
        return NULL;
    return error_new(
        PCONV_ERROR_INPUT,
        "its distinct %s take more than the limit of 256 MiB and %d times the input's size", what,
        STORED_PER_BYTE);
}

pconv_error *expansion_limit_count_frames(struct expansion_limit *expansion, size_t depth)
{
    if (!expansion->size)
        return NULL;
    if ((expansion->frames += depth) > FREE_FRAMES + SPELLED_PER_BYTE * expansion->size)
        return error_new(PCONV_ERROR_INPUT,
                         "its samples have more frames than the limit of %" PRIu64
                         " and %d for each byte of the input",
                         FREE_FRAMES, SPELLED_PER_BYTE);
    return check_stored(expansion, "stacks",
                        expansion->profile->stack_frames.size - expansion->stacks_before);
}

pconv_error *expansion_limit_count_name(struct expansion_limit *expansion, size_t length)
{
    if (!expansion->size || length <= ORDINARY_NAME)
        return NULL;
    if ((expansion->name_bytes += length) > FREE_NAME_BYTES + SPELLED_PER_BYTE * expansion->size)
        return error_new(PCONV_ERROR_INPUT,
                         "the uses of its long names come to more than the limit of 1 GiB and %d "
                         "times the input's size",
                         SPELLED_PER_BYTE);
    return check_stored(expansion, "names",
                        expansion->profile->strings.arena.size - expansion->strings_before);
}
