#include "formats/perf/python.h"

pconv_error *python_weave(struct python_reader *reader, struct cursor part, struct chunk *chunk)
{
    struct interpreted_stack stack = {.is_whole = cursor_u32(&part)};
    uint32_t size = cursor_u32(&part);
    for (size_t i = 0; i < COUNT_OF(stack.loop_starts); i++)
        stack.loop_starts[i] = cursor_u64(&part);
    for (size_t i = 0; i < COUNT_OF(stack.loop_sizes); i++)
        stack.loop_sizes[i] = cursor_u64(&part);
    reader->frames.count = reader->calls.count = 0;
    for (struct cursor entries = cursor_split(&part, size); entries.left;) {
        struct cursor text = cursor_split(&entries, cursor_u16(&entries));
        uint64_t anchor = text.left ? 0 : cursor_u64(&entries);
        if (text.left)
            TRY(vec_push(&reader->frames,
                         (struct interpreted_frame){(const char *)text.at, text.left}));
        else if (!entries.overrun)
            TRY(vec_push(&reader->calls, (struct interpreter_call){reader->frames.count, anchor}));
    }
    stack.frames = reader->frames.items;
    stack.calls = reader->calls.items;
    stack.call_count = reader->calls.count;
    return chunk_weave(chunk, &stack);
}

/* The text is "LINE FIRST_LINE NAME_SIZE ", the name and the file. A mark has no file. */
pconv_error *python_describe_frame(void *context, pconv_builder *builder, const char *text,
                                   bool is_leaf, uint32_t *frame)
{
    (void)context, (void)is_leaf;
    if (*text == '[')
        return builder_add_woven_frame(builder, &(struct line_spec){text}, frame);
    char *at;
    struct line_spec line = {.number = (uint32_t)strtoul(text, &at, 10)};
    line.start_line = (uint32_t)strtoul(at, &at, 10);
    size_t name_size = strtoul(at, &at, 10);
    at += *at == ' ';
    AUTO_FREE char *name = strndup(at, name_size);
    TRY_ALLOC(name);
    line.function = *name ? name : "[unknown]";
    line.file = at[strlen(name)] ? at + strlen(name) : NULL;
    return builder_add_woven_frame(builder, &line, frame);
}
