#include "formats/bcc/stack.h"

#include "base/scan.h"
#include "model/kernel_names.h"

#include <ctype.h>

void bcc_stack_deinit(struct bcc_stack *stack)
{
    arena_deinit(&stack->texts);
    free(stack->lines.items);
    free(stack->frames.items);
}

void bcc_stack_forget_lines(struct bcc_stack *stack)
{
    arena_deinit(&stack->texts);
    stack->lines.count = 0;
}

char *bcc_unwrap(char *text)
{
    if (!starts_with(text, "b'") || !printed_take_ending(text + 2, "'"))
        return text;
    return text + 2;
}

/* "ADDRESS", "#N ADDRESS" or "N [<ADDRESS>]". */
static char *take_address(char *text, struct printed_frame *frame)
{
    char *second = scan_blanks(text + strcspn(text, " "));
    bool is_bracketed = isdigit((unsigned char)*text) && starts_with(second, "[<");
    if (is_bracketed || (*text == '#' && isdigit((unsigned char)text[1])))
        text = second + (is_bracketed ? strlen("[<") : 0);
    char *after = text;
    uint64_t address;
    if (!scan_hex(&after, &address) || after - text < 6)
        return text;
    after += is_bracketed && starts_with(after, ">]") ? strlen(">]") : 0;
    if (!is_blank(*after) && (*after || !is_bracketed))
        return text;
    frame->address = address;
    return scan_blanks(after);
}

/* " [MODULE]", or " (MODULE+OFFSET)" after an address. */
static void take_module(char *text, struct printed_frame *frame)
{
    char *bracket = strrchr(text, '[');
    bool follows_name =
        bracket && bracket > text && bracket[-1] == ' ' && !starts_with(bracket, "[clone ");
    bool is_path_alone = bracket == text && text[1] == '/';
    if ((follows_name || is_path_alone) && printed_take_ending(bracket, "]")) {
        bracket[follows_name ? -1 : 0] = '\0';
        frame->module = same_text(bracket + 1, "unknown") ? NULL : bracket + 1;
    } else if (frame->address) {
        printed_take_module(text, frame);
    }
    if (frame->module)
        printed_take_offset(frame->module);
}

static struct bcc_frame read_frame(char *text)
{
    static char kernel_path[] = KERNEL_PATH;
    struct bcc_frame line = {0};
    struct printed_frame *frame = &line.printed;
    text = bcc_unwrap(take_address(text, frame));
    line.in_kernel = printed_take_ending(text, "_[k]");
    take_module(text, frame);
    if (same_text(frame->module ? frame->module : "", "kernel"))
        frame->module = kernel_path;
    /* libbpf-tools' memleak may end the line with FILE:LINE. */
    char *offset = strstr(text, "+0x"), *position = offset ? strchr(offset, ' ') : NULL;
    if (position && printed_read_position(position + 1, frame))
        *position = '\0';
    printed_take_offset(text);
    if (starts_with(text, "-- "))
        text[2] = '\0';
    /* These are how libbpf-tools spell [unknown]. */
    if (!same_text(text, "<null sym>") && !same_text(text, "unknown") &&
        !(frame->address && same_text(text, "Unknown")))
        printed_set_name(text, frame);
    line.in_kernel |= printed_is_in_kernel(frame);
    return line;
}

pconv_error *bcc_stack_add_line(struct bcc_stack *stack, const char *line)
{
    char *text = arena_copy(&stack->texts, line, strlen(line));
    TRY_ALLOC(text);
    return vec_push(&stack->lines, read_frame(text));
}

static const char *name_of(const struct bcc_frame *line)
{
    return line->printed.name ? line->printed.name : "";
}

static bool is_separator(const struct bcc_frame *line)
{
    return same_text(name_of(line), "--") || same_text(name_of(line), "-");
}

/*
 * Whether a frame is the kernel's. Its module or address decides, and only failing those its name.
 */
static bool shows_kernel(const struct bcc_frame *line)
{
    const char *name = name_of(line);
    return line->in_kernel ||
           (!line->printed.module && !line->printed.address &&
            (printed_is_kernel_entry(name) || same_text(name, "__schedule") ||
             same_text(name, "finish_task_switch") || starts_with(name, "finish_task_switch.")));
}

/*
 * The kernel's frames end at a separator, at a missed stack, or after the last that is recognized.
 */
static size_t count_kernel_frames(const struct bcc_frame *lines, size_t count, enum sides sides)
{
    if (sides != BOTH_SIDES)
        return sides == KERNEL_ONLY ? count : 0;
    size_t in_kernel = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_separator(&lines[i]) || starts_with(name_of(&lines[i]), "[Missed User"))
            return i;
        if (starts_with(name_of(&lines[i]), "[Missed Kernel"))
            return i + 1;
        if (shows_kernel(&lines[i]))
            in_kernel = i + 1;
    }
    return in_kernel;
}

/* The tool's program has no name where the kernel does not list such symbols. */
static size_t count_tracer_frames(const struct bcc_frame *lines, size_t count)
{
    size_t tracers = 0;
    for (size_t i = 0; i < count; i++) {
        if (kernel_name_is_tracers(name_of(&lines[i])))
            tracers = i + 1;
        else if (lines[i].printed.name)
            break;
    }
    return tracers;
}

bool bcc_stack_is_of_switch(const struct bcc_stack *stack)
{
    size_t tracers = count_tracer_frames(stack->lines.items, stack->lines.count);
    return tracers && tracers < stack->lines.count &&
           same_text(name_of(&stack->lines.items[tracers]), "__schedule");
}

static pconv_error *add_marker(struct bcc_stack *stack, pconv_builder *builder, const char *name)
{
    uint32_t frame;
    TRY(builder_add_marker(builder, name, &frame));
    return vec_push(&stack->frames, frame);
}

/* Appends the frames of one thread. */
static pconv_error *add_frames(struct bcc_stack *stack, pconv_builder *builder,
                               const struct bcc_frame *lines, size_t count,
                               struct bcc_stack_context context)
{
    size_t in_kernel = count_kernel_frames(lines, count, context.sides);
    size_t tracers = context.is_traced ? count_tracer_frames(lines, in_kernel) : 0;
    bool is_leaf = !tracers;
    for (size_t i = tracers; i < count; i++) {
        const char *name = name_of(&lines[i]);
        is_leaf |= i == in_kernel;
        if (is_separator(&lines[i]) && i == in_kernel)
            continue;
        if (starts_with(name, "[Missed ")) {
            TRY(add_marker(stack, builder,
                           strstr(name, "Kernel") ? "[Missed Kernel Stack]"
                                                  : "[Missed User Stack]"));
        } else {
            uint32_t frame;
            TRY(printed_add_frame(builder, &lines[i].printed, 1,
                                  (struct printed_context){context.pid, i < in_kernel, !is_leaf},
                                  &frame));
            TRY(vec_push(&stack->frames, frame));
        }
        is_leaf = false;
    }
    return NULL;
}

pconv_error *bcc_stack_make_frames(struct bcc_stack *stack, pconv_builder *builder,
                                   struct bcc_stack_context context)
{
    struct bcc_frame *lines = stack->lines.items;
    size_t count = stack->lines.count, wakers = 0;
    stack->frames.count = 0;
    while (context.has_waker && wakers < count && !same_text(name_of(&lines[wakers]), "--"))
        wakers++;
    if (!context.has_waker || wakers == count)
        return add_frames(stack, builder, lines, count, context);

    for (size_t i = 0; i < wakers / 2; i++) {
        struct bcc_frame line = lines[i];
        lines[i] = lines[wakers - 1 - i];
        lines[wakers - 1 - i] = line;
    }
    TRY(add_frames(stack, builder, lines, wakers, context));
    frames_reverse(stack->frames.items, stack->frames.count);
    TRY(add_marker(stack, builder, "--"));
    return add_frames(stack, builder, lines + wakers + 1, count - wakers - 1, context);
}
