#include "formats/bpftrace/entries.h"

#include "base/scan.h"
#include "profile/labels.h"
#include "symbols/kernel/kernel.h"

#include <stdio.h>

#define MOST_STACKS 8
#define BUILD_ID_DIGITS 40

struct key_stack {
    uint32_t part;
    size_t first, count; /* in the printed frames */
    bool in_kernel;
};

struct key {
    struct key_stack stacks[MOST_STACKS];
    size_t stack_count;
    struct task_ids ids;
    const char *comm;
    uint32_t labels;
};

void entries_deinit(struct entries *entries)
{
    pool_deinit(&entries->maps);
    table_deinit(&entries->votes);
    free(entries->printed.items);
    free(entries->frames.items);
}

static size_t count_hex(const char *text)
{
    return strspn(text, "0123456789abcdef");
}

/* A frame of the mode build_id keeps its text, and is known by having it as its module alone. */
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

static struct printed_frame read_frame(char *line)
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

static pconv_error *read_scalar(struct entries *entries, struct key *key, uint32_t part, char *text)
{
    text = scan_blanks(text);
    if (!*text || entries->is_surveying)
        return NULL;
    int64_t number;
    bool is_number =
        !text[strspn(text, "-0123456789")] && decimal_parse_fixed(text, strlen(text), 0, &number);
    bool may_be_id = is_number && number >= 0 && number <= INT32_MAX;
    char name[16];
    snprintf(name, sizeof name, "key%u", part + 1);
    if (may_be_id && key->ids.tid == UNKNOWN)
        *(key->ids.pid == UNKNOWN ? &key->ids.pid : &key->ids.tid) = (int32_t)number;
    else if (is_number)
        return labels_add_number(entries->builder->profile, name, number, &key->labels);
    else if (!key->comm)
        key->comm = text;
    else
        return labels_add_text(entries->builder->profile, name, text, &key->labels);
    return NULL;
}

/* A stack starts and ends with a line end, so the other parts are on the lines around it. */
static pconv_error *read_key(struct entries *entries, char *text, struct key *key)
{
    uint32_t part = 0;
    bool is_in_stack = false;
    entries->printed.count = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (line == text || *line == ',' || !rest) {
            is_in_stack = false;
            for (char *scalar; (scalar = strsep(&line, ",")); part += line != NULL)
                TRY(read_scalar(entries, key, part, scalar));
        } else if (*scan_blanks(line)) {
            if (!is_in_stack && key->stack_count < MOST_STACKS)
                key->stacks[key->stack_count++] = (struct key_stack){part, entries->printed.count};
            is_in_stack = true;
            key->stacks[key->stack_count - 1].count++;
            TRY(vec_push(&entries->printed, read_frame(line)));
        }
    }
    return NULL;
}

static int vote_of(const struct printed_frame *frame)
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
    return kernel_name_is_entry(frame->name) || strstr(frame->name, "_sys_") ||
           same_text(frame->name, "do_syscall_64") || same_text(frame->name, "__schedule") ||
           same_text(frame->name, "do_idle") || starts_with(frame->name, "vfs_");
}

static pconv_error *judge_stacks(struct entries *entries, const char *map, struct key *key)
{
    for (struct key_stack *stack = key->stacks; stack < key->stacks + key->stack_count; stack++) {
        struct stack_votes fresh = {.part = stack->part};
        uint32_t at;
        TRY(pool_intern(&entries->maps, map, &fresh.map));
        TRY(table_intern(&entries->votes, &fresh, KEY_THROUGH(struct stack_votes, part), &at));
        int64_t *votes = &entries->votes.items[at].for_kernel;
        for (size_t i = 0; entries->is_surveying && i < stack->count; i++)
            *votes += vote_of(&entries->printed.items[stack->first + i]);
        stack->in_kernel = *votes > 0;
    }
    return NULL;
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

static pconv_error *add_stack(struct entries *entries, const struct key *key,
                              const struct key_stack *stack)
{
    pconv_builder *builder = entries->builder;
    const struct printed_frame *printed = &entries->printed.items[stack->first];
    for (size_t first = 0, last; first < stack->count; first = last + 1) {
        for (last = first; printed[last].is_inlined && last + 1 < stack->count;)
            last++;
        const struct printed_frame *holder = &printed[last];
        TRY(vec_push(&entries->frames, NO_ID));
        uint32_t *frame = vec_last(&entries->frames);
        if (!holder->name && holder->file && is_build_id_frame(holder->file))
            TRY(add_build_id_frame(builder, holder->file, first, frame));
        else if (holder->name && (same_text(holder->name, "<unwind failure>") ||
                                  same_text(holder->name, "<unwindfailure>")))
            TRY(builder_add_marker(builder, TRUNCATION_MARK, frame));
        else
            TRY(printed_add_frame(builder, &printed[first], last + 1 - first,
                                  (struct printed_context){key->ids.pid, stack->in_kernel, first},
                                  frame));
    }
    if (stack->in_kernel && !printed[stack->count - 1].name)
        note_kernel_root(builder, printed[stack->count - 1].address);
    return NULL;
}

pconv_error *entries_add(struct entries *entries, const char *map, char *text, struct decimal value)
{
    struct key key = {.ids = {UNKNOWN, UNKNOWN}};
    TRY(read_key(entries, text, &key));
    TRY(judge_stacks(entries, map, &key));
    /* A map in which no entry has a stack is no profile. */
    if (entries->is_surveying || pool_find(&entries->maps, map) == NO_ID)
        return NULL;
    entries->frames.count = 0;
    for (int in_kernel = 1; in_kernel >= 0; in_kernel--)
        for (size_t i = 0; i < key.stack_count; i++)
            if (key.stacks[i].in_kernel == in_kernel)
                TRY(add_stack(entries, &key, &key.stacks[i]));
    uint32_t event, thread;
    TRY(builder_add_text_event(entries->builder, map, "count", &event));
    TRY(builder_add_thread(entries->builder, key.ids, key.comm, key.labels, &thread));
    return builder_add_sample(entries->builder,
                              plain_sample(&entries->frames, thread, event, value));
}
