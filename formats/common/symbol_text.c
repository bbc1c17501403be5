#include "formats/common/symbol_text.h"

#include "base/scan.h"
#include "model/kernel_names.h"
#include "model/paths.h"

bool printed_take_ending(char *text, const char *ending)
{
    if (!ends_with(text, ending))
        return false;
    text[strlen(text) - strlen(ending)] = '\0';
    return true;
}

/* A name has brackets too, but no space before its last pair; and a path may hold "(deleted)". */
void printed_take_module(char *text, struct printed_frame *frame)
{
    char *end = text + strlen(text), *at = end;
    if (at == text || at[-1] != ')')
        return;
    for (size_t open = 0; at > text && (open || at == end);) {
        at--;
        open += (*at == ')') - (*at == '(');
    }
    if (*at != '(' || (at > text && at[-1] != ' ') ||
        (at[1] != '/' && at[1] != '[' && memchr(at, ' ', (size_t)(end - at))))
        return;
    end[-1] = *at = '\0';
    at[at > text ? -1 : 0] = '\0';
    printed_take_ending(at + 1, " (deleted)");
    frame->module = same_text(at + 1, "[unknown]") || same_text(at + 1, "unknown") ? NULL : at + 1;
}

void printed_take_offset(char *text)
{
    char *plus = strrchr(text, '+');
    if (!plus || plus == text)
        return;
    bool is_hex = starts_with(plus, "+0x");
    const char *digits = plus + (is_hex ? 3 : 1);
    if (*digits && !digits[strspn(digits, is_hex ? "0123456789abcdef" : "0123456789")])
        *plus = '\0';
}

bool printed_read_position(char *text, struct printed_frame *frame)
{
    char *colon = strrchr(text, ':');
    if (!colon || colon == text || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return false;
    *colon = '\0';
    frame->line = (uint32_t)strtoul(colon + 1, NULL, 10);
    frame->file = same_text(text, "??") ? NULL : text;
    return true;
}

void printed_set_name(char *text, struct printed_frame *frame)
{
    char *digits = text;
    uint64_t address;
    if (starts_with(text, "0x") && scan_hex(&digits, &address) && !*digits)
        frame->address = frame->address ? frame->address : address;
    else if (*text && !same_text(text, "[unknown]"))
        frame->name = text;
}

bool printed_is_in_kernel(const struct printed_frame *frame)
{
    const char *module = frame->module ? file_name_of(frame->module) : "";
    return (frame->address >> 63 && !same_text(module, "[vsyscall]")) ||
           starts_with(module, "[kernel") || starts_with(module, "vmlinux") ||
           ends_with(module, ".ko") || strstr(module, ".ko.");
}

/* Programs have functions such as asm_parse_line and system_call_wrapper too. */
bool printed_is_kernel_entry(const char *name)
{
    if (starts_with(name, "asm_"))
        return starts_with(name, "asm_exc_") || starts_with(name, "asm_sysvec_") ||
               same_text(name, "asm_common_interrupt") ||
               same_text(name, "asm_spurious_interrupt") ||
               same_text(name, "asm_int80_emulation") || starts_with(name, "asm_fred_");
    if (starts_with(name, "system_call_"))
        return ends_with(name, "_fastpath") || ends_with(name, "_common") ||
               ends_with(name, "_exception");
    return kernel_name_is_entry(name);
}

bool printed_is_script(const char *file)
{
    return ends_with(file, ".py") || ends_with(file, ".pyw") || ends_with(file, ".pyx") ||
           ends_with(file, ".rb") || (*file == '<' && ends_with(file, ">"));
}

static bool is_generated(const char *module)
{
    const char *name = module ? file_name_of(module) : "";
    return (starts_with(name, "perf-") && ends_with(name, ".map")) ||
           starts_with(name, "jitted-") || starts_with(name, "[JIT]");
}

pconv_error *printed_add_frame(pconv_builder *builder, const struct printed_frame *chain,
                               size_t depth, struct printed_context context, uint32_t *frame)
{
    const struct printed_frame *holder = &chain[depth - 1];
    bool in_kernel = context.in_kernel || printed_is_in_kernel(holder);
    /* With a module, perf prints an address in one version and an offset in the next. */
    if (!holder->name && holder->address &&
        (!holder->module || (holder->address >> 63 && builder_has_kallsyms(builder))))
        return builder_add_address(builder, context.pid, in_kernel ? SIDE_KERNEL : SIDE_USER,
                                   holder->address, context.is_return, frame);

    struct place_spec place = {holder->module,
                               NULL,
                               holder->address,
                               holder->address,
                               .is_return = context.is_return,
                               .is_inlined = holder->is_inlined};
    place.kind = in_kernel ? FRAME_KERNEL : is_generated(holder->module) ? FRAME_JIT : FRAME_NATIVE;
    struct line_spec lines[DEEPEST_INLINING + 1]; /* with room for the one that is refused */
    size_t count = 0;
    for (size_t i = depth - MIN(depth, COUNT_OF(lines)); i < depth && holder->name; i++) {
        const struct printed_frame *printed = &chain[i];
        if (!printed->name)
            continue;
        /* perf may give the line of inlined code to the function around it. Only a file that is
         * compiled by itself is sure to be the function's own. */
        lines[count++] = (struct line_spec){
            .function = printed->name,
            .file = printed->file,
            .number = printed->line,
            .spelling = place.kind == FRAME_JIT ? SPELLED_BY_JIT : SPELLED_BY_LINKER,
            .home = printed->file && !path_is_c_unit(printed->file) ? "" : NULL};
    }
    return builder_add_named_frame(builder, &place, lines, count, frame);
}
