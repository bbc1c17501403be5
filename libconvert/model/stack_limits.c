#include "model/stack_limits.h"

#define MOST_STACK_BYTES (UINT64_C(64) << 20)
#define FREE_FRAMES (UINT64_C(1) << 24)
#define FRAMES_PER_ADDRESS 32

/* What a location or a stack comes to in an output that lists every inlined frame by name. */
struct expansion {
    uint64_t frames, bytes;
};

pconv_error *stack_check_depth(uint64_t depth)
{
    if (depth <= DEEPEST_STACK)
        return NULL;
    return error_new(PCONV_ERROR_INPUT, "a stack is deeper than the limit of %d frames",
                     DEEPEST_STACK);
}

static struct expansion expand_location(const struct profile *profile,
                                        const struct location *location)
{
    const struct string_pool *strings = &profile->strings;
    const struct module *module = profile_module_of(profile, location);
    size_t place =
        module ? pool_length(strings, module->path) + pool_length(strings, module->build_id) : 0;
    const struct line *line = profile_first_line(profile, location);
    struct expansion expansion = {!line, line ? 0 : place};
    for (; line; line = profile_next_line(profile, line), expansion.frames++) {
        const struct function *function = &profile->functions.items[line->function];
        expansion.bytes +=
            pool_length(strings, function->name) + pool_length(strings, function->file) + place;
    }
    return expansion;
}

static pconv_error *check_exactly(const struct profile *profile, const struct expansion *expansions,
                                  uint64_t most_frames)
{
    uint64_t frames = 0;
    VEC_EACH (stack, &profile->stacks) {
        struct expansion sum = {0};
        for (uint32_t i = 0; i < stack->depth; i++) {
            struct expansion one = expansions[profile->frames.items[stack->frames[i]].location];
            sum = (struct expansion){sum.frames + one.frames, sum.bytes + one.bytes};
        }
        TRY(stack_check_depth(sum.frames));
        if (sum.bytes > MOST_STACK_BYTES)
            return error_new(PCONV_ERROR_INPUT,
                             "the names and paths of one stack take more than the limit of 64 MiB");
        frames += sum.frames;
    }
    if (frames <= most_frames)
        return NULL;
    return error_new(
        PCONV_ERROR_INPUT,
        "the distinct stacks have more inlined frames than the limit of 2^24 and %d for each address",
        FRAMES_PER_ADDRESS);
}

pconv_error *profile_check_stacks(const struct profile *profile)
{
    AUTO_FREE struct expansion *expansions =
        calloc(profile->locations.count + 1, sizeof *expansions);
    TRY_ALLOC(expansions);
    struct expansion worst = {0};
    for (size_t id = 0; id < profile->locations.count; id++) {
        struct expansion one = expansions[id] =
            expand_location(profile, &profile->locations.items[id]);
        worst = (struct expansion){MAX(worst.frames, one.frames), MAX(worst.bytes, one.bytes)};
    }
    uint64_t deepest = 0, addresses = 0;
    VEC_EACH (stack, &profile->stacks) {
        deepest = MAX(deepest, stack->depth);
        addresses += stack->depth;
    }
    uint64_t most_frames = FREE_FRAMES + FRAMES_PER_ADDRESS * addresses;
    bool surely_fits = deepest * worst.frames <= DEEPEST_STACK &&
                       deepest * worst.bytes <= MOST_STACK_BYTES &&
                       addresses * worst.frames <= most_frames;
    return surely_fits ? NULL : check_exactly(profile, expansions, most_frames);
}
