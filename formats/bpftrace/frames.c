#include "formats/bpftrace/frames.h"

#include "base/scan.h"

#define BUILD_ID_DIGITS 40

static size_t count_hex(const char *text)
{
    return strspn(text, "0123456789abcdef");
}

/* Whether this is a frame of the stack mode build_id: an id in hex, and then an offset. */
static bool is_build_id_frame(const char *text)
{
    return count_hex(text) >= BUILD_ID_DIGITS && (starts_with(text + BUILD_ID_DIGITS, " 0x") ||
                                                  starts_with(text + BUILD_ID_DIGITS, "0x"));
}

/* Where JSON has run an address and a name together, the address is taken to have a usual length:
 * 12 digits, or 6 in a program that is not relocatable. No name starts with a digit. */
static size_t guess_address_length(const char *text, size_t digits)
{
    size_t usual = digits >= 12 ? 12 : 6;
    return usual + strspn(text + usual, "0123456789");
}

/* Without the space, a kernel address shows by its 16 digits, an unnamed one by being printed
 * twice, and others by the module that ends the line. */
static void take_address(char **text, bool has_own_column, struct printed_frame *frame)
{
    size_t digits = count_hex(*text);
    const char *again = strstr(*text, "0x");
    if (again && again > *text && (size_t)(again - *text) < digits &&
        !strncmp(*text, again + 2, (size_t)(again - *text)))
        digits = (size_t)(again - *text);
    else if (digits >= 16 && starts_with(*text, "ffff"))
        digits = 16;
    else if (digits >= 6 && !strchr(*text, ' ') && strstr(*text, "(/"))
        digits = guess_address_length(*text, digits);
    else if (!digits || digits > 16 ||
             ((*text)[digits] ? (*text)[digits] != ' ' || !has_own_column : digits < 5))
        return;
    char after = (*text)[digits];
    (*text)[digits] = '\0';
    scan_hex(text, &frame->address);
    **text = after;
    *text = scan_blanks(*text);
}

struct printed_frame bpftrace_read_frame(char *line)
{
    struct printed_frame frame = {0};
    char *text = scan_blanks(line);
    bool is_perf_mode = *line == '\t';
    if (is_build_id_frame(text))
        return (struct printed_frame){.file = text};
    if (starts_with(text, "[inlined]")) {
        frame.is_inlined = true;
        text = scan_blanks(text + strlen("[inlined]"));
    }
    frame.is_inlined |=
        printed_take_ending(text, " (inlined)") || printed_take_ending(text, "(inlined)");
    take_address(&text, is_perf_mode || (count_hex(text) >= 6 && strpbrk(text, "+(")), &frame);
    char *position = strrchr(text, '@');
    if (position && printed_read_position(position + 1, &frame))
        *position = '\0';
    char *fused = strstr(text, "(/") ? strstr(text, "(/") : strstr(text, "([");
    if (fused && fused > text && fused[-1] != ' ' && ends_with(fused, ")")) {
        printed_take_module(fused, &frame);
        *fused = '\0';
    } else if (frame.address) {
        printed_take_module(text, &frame);
    }
    if (!frame.file && (position = strrchr(text, '@')) &&
        printed_read_position(position + 1, &frame))
        *position = '\0';
    printed_take_offset(text);
    printed_set_name(text, &frame);
    return frame;
}

int bpftrace_vote_for_kernel(const struct printed_frame *frame)
{
    static const char *const user_roots[] = {
        "_start",        "main", "start_thread", "__libc_start_main", "__libc_start_call_main",
        "runtime.goexit"};
    if (frame->address || frame->module)
        return printed_is_in_kernel(frame) ? 1 : -1;
    if (!frame->name)
        return frame->file ? -1 : 0;
    for (size_t i = 0; i < COUNT_OF(user_roots); i++)
        if (same_text(frame->name, user_roots[i]))
            return -1;
    return printed_is_kernel_entry(frame->name) || strstr(frame->name, "_sys_") ||
           same_text(frame->name, "do_syscall_64") || same_text(frame->name, "__schedule") ||
           same_text(frame->name, "do_idle") || starts_with(frame->name, "vfs_");
}

static pconv_error *add_build_id_frame(pconv_builder *builder, char *text, bool is_return,
                                       uint32_t *frame)
{
    struct build_id id = build_id_parse(text, BUILD_ID_DIGITS);
    uint64_t offset = 0;
    text = scan_blanks(text + BUILD_ID_DIGITS);
    scan_hex(&text, &offset);
    return builder_add_file_offset(builder, &id, offset, is_return, frame);
}

pconv_error *bpftrace_add_stack(pconv_builder *builder, const struct printed_frame *printed,
                                size_t count, int32_t pid, bool in_kernel, frame_list *frames)
{
    for (size_t first = 0, last; first < count; first = last + 1) {
        for (last = first; printed[last].is_inlined && last + 1 < count;)
            last++;
        const struct printed_frame *holder = &printed[last];
        TRY(vec_push(frames, NO_ID));
        uint32_t *frame = vec_last(frames);
        if (!holder->name && holder->file && is_build_id_frame(holder->file))
            TRY(add_build_id_frame(builder, holder->file, first, frame));
        else if (holder->name && (same_text(holder->name, "<unwind failure>") ||
                                  same_text(holder->name, "<unwindfailure>")))
            TRY(builder_add_marker(builder, TRUNCATION_MARK, frame));
        else
            TRY(printed_add_frame(builder, &printed[first], last + 1 - first,
                                  (struct printed_context){pid, in_kernel, first}, frame));
    }
    if (in_kernel && !printed[count - 1].name)
        origin_note_kernel_root(builder_origin(builder), printed[count - 1].address);
    return NULL;
}
