/*
 * A CPU profile is a row of the machine's words: the header 0, 3, 0, MICROSECONDS, 0; for each
 * stack its count, its depth and its addresses; the trailer 0, 1, 0. The mappings follow as text.
 */
#include "formats/common/address_stacks.h"
#include "formats/gperftools/gperftools.h"
#include "io/file_window.h"

#include <inttypes.h>

#define HEADER_WORDS 5

struct header {
    size_t word; /* 0 if it is no header */
    bool swap;
    int64_t period;
};

static struct header read_header(const uint8_t *head, size_t size)
{
    for (unsigned kind = 0; kind < 4; kind++) {
        struct header header = {kind & 1 ? 8 : 4, kind & 2};
        struct cursor cursor = cursor_over(head, size, header.swap);
        uint64_t words[HEADER_WORDS];
        for (size_t i = 0; i < HEADER_WORDS; i++)
            words[i] = cursor_word(&cursor, header.word);
        header.period = (int64_t)(uint32_t)words[3] * 1000;
        if (!cursor.overrun && !words[0] && words[1] == 3 && !words[2] && words[3] <= UINT32_MAX)
            return header;
    }
    return (struct header){0};
}

bool gperftools_is_cpu(const uint8_t *head, size_t size)
{
    return read_header(head, size).word;
}

static pconv_error *add_stack(struct address_stacks *stacks, struct cursor words, size_t word,
                              uint32_t *stack)
{
    stacks->frames.count = 0;
    for (uint64_t leaf = 0, depth = 0; words.left; depth++) {
        uint64_t address = cursor_word(&words, word);
        /* The leaf can come twice: from the signal's context, and from the unwinder. */
        if (depth == 1 && address == leaf)
            continue;
        leaf = depth ? leaf : address;
        TRY(vec_push(&stacks->frames, 0));
        TRY(builder_add_address(stacks->builder, UNKNOWN, SIDE_USER, address, depth > 0,
                                vec_last(&stacks->frames)));
    }
    return builder_add_stack(stacks->builder, &stacks->frames, stack);
}

pconv_error *gperftools_read_cpu(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(address_stacks_deinit) struct address_stacks stacks = {builder, input};
    SCOPED(window_deinit) struct window window = {input->fd, input->name, input->size};
    const uint8_t *bytes;
    size_t size = (size_t)MIN(input->size, HEADER_WORDS * sizeof(uint64_t));
    TRY(window_get(&window, 0, size, &bytes));
    struct header header = read_header(bytes, size);
    struct sample_spec sample = plain_sample(0, 0, 0, (struct decimal){0});
    TRY(builder_add_event(builder, &(struct event_spec){"cpu", "nanoseconds", true, header.period},
                          &sample.event));
    TRY(builder_add_thread(builder, (struct task_ids){UNKNOWN, UNKNOWN}, NULL, 0, &sample.thread));
    uint64_t at = HEADER_WORDS * header.word;
    while (input->size - at >= 2 * header.word) {
        TRY(window_get(&window, at, 2 * header.word, &bytes));
        struct cursor words = cursor_over(bytes, 2 * header.word, header.swap);
        uint64_t count = cursor_word(&words, header.word), depth = cursor_word(&words, header.word);
        uint64_t start = at + 2 * header.word;
        if (depth > DEEPEST_STACK || depth * header.word > input->size - start ||
            (!count && depth != 1) || count > INT64_MAX ||
            __builtin_mul_overflow((int64_t)count, header.period, &sample.weight.digits))
            break;
        size = (size_t)depth * header.word;
        if (!count)
            return address_stacks_load_maps(&stacks, start + size);
        TRY(window_get(&window, start, size, &bytes));
        TRY(add_stack(&stacks, cursor_over(bytes, size, header.swap), header.word, &sample.stack));
        sample.count = (int64_t)count;
        TRY(builder_add_sample(builder, sample));
        at = start + size;
    }
    return feedback_damage(builder_feedback(builder),
                           "%s: the profile is cut short or damaged at offset %" PRIu64
                           ", so its mappings are missing; --maps supplies them",
                           input->name, at);
}
