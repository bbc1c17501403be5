/* A map of counts whose keys hold stack ids, joined with the stack-trace map that those lead to. */
#include "base/cursor.h"
#include "formats/bpftool/dump.h"
#include "formats/common/symbol_text.h"
#include "formats/format.h"
#include "io/recode.h"
#include "model/labels.h"

#include <errno.h>

#define BUILD_ID_FRAME_SIZE 32

enum frame_status {
    STATUS_END,
    STATUS_OFFSET,
    STATUS_ADDRESS,
};

struct stored_stack {
    uint32_t id;
    uint32_t bytes; /* in the pool */
    bool has_build_ids;
};

struct reading {
    pconv_builder *builder;
    const pconv_input *input;
    TABLE(struct stored_stack, id) stacks;
    struct string_pool bytes;
    frame_list frames;
};

static void reading_deinit(struct reading *reading)
{
    table_deinit(&reading->stacks);
    pool_deinit(&reading->bytes);
    free(reading->frames.items);
}

static struct cursor little_endian(const void *bytes, size_t size)
{
    return cursor_over(bytes, size, HOST_IS_BIG_ENDIAN);
}

/*
 * Whether the stacks hold build ids. Such a frame starts with a small status, as no address does.
 */
static bool has_build_ids(const struct text *value)
{
    struct cursor first = little_endian(value->data, value->size);
    uint32_t status = cursor_u32(&first);
    return value->size % BUILD_ID_FRAME_SIZE == 0 &&
           (status == STATUS_OFFSET || status == STATUS_ADDRESS);
}

static pconv_error *store_stack(void *context, struct dump_entry *entry)
{
    struct reading *reading = context;
    VEC_EACH (field, &entry->fields)
        if (!field->in_value)
            return error_new(PCONV_ERROR_INPUT, "%s: not a stack-trace map: its keys have BTF",
                             builder_options(reading->builder)->bpf_stacks);
    if (!entry->value.size)
        return NULL;
    if (entry->key.size != 4 || entry->value.size % 8)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: not a stack-trace map: its keys have %zu bytes and its values %zu",
                         builder_options(reading->builder)->bpf_stacks, entry->key.size,
                         entry->value.size);
    struct stored_stack stack = {load_u32((const uint8_t *)entry->key.data, HOST_IS_BIG_ENDIAN),
                                 .has_build_ids = has_build_ids(&entry->value)};
    size_t size = entry->value.size, unit = stack.has_build_ids ? BUILD_ID_FRAME_SIZE : 8;
    while (size && !entry->value.data[size - 1])
        size--;
    uint32_t at;
    TRY(pool_intern_bytes(&reading->bytes, entry->value.data, (size + unit - 1) / unit * unit,
                          &stack.bytes));
    return table_intern(&reading->stacks, &stack, &at);
}

static pconv_error *add_frames(struct reading *reading, struct cursor bytes, bool by_build_id,
                               int32_t pid)
{
    uint64_t address = 0;
    for (bool is_return = false; bytes.left; is_return = true) {
        uint32_t status = by_build_id ? cursor_u32(&bytes) : STATUS_ADDRESS, frame;
        const uint8_t *id = by_build_id ? cursor_take(&bytes, BUILD_ID_MAX) : NULL;
        uint64_t number = cursor_u64(&bytes);
        if (bytes.overrun || status == STATUS_END || (!number && !by_build_id))
            break;
        address = number;
        if (id && status == STATUS_OFFSET) {
            struct build_id whole = build_id_from(id, BUILD_ID_MAX);
            TRY(builder_add_file_offset(reading->builder, &whole, address, is_return, &frame));
        } else {
            TRY(builder_add_address(reading->builder, pid, address >> 63 ? SIDE_KERNEL : SIDE_USER,
                                    address, is_return, &frame));
        }
        TRY(vec_push(&reading->frames, frame));
    }
    if (address >> 63)
        origin_note_kernel_root(builder_origin(reading->builder), address);
    return NULL;
}

static bool is_stack_field(const struct dump_field *field)
{
    return !field->text && strcasestr(field->name, "stack");
}

static bool is_kernel_field(const struct dump_field *field)
{
    return *field->name == 'k' || strcasestr(field->name, "kern") || strstr(field->name, "_k_");
}

static pconv_error *add_stack(struct reading *reading, const struct dump_field *field, int32_t pid)
{
    /* A sample in user mode has no kernel stack, and a kernel thread no user stack. */
    int32_t id = (int32_t)field->number;
    if (id == -EFAULT)
        return NULL;
    uint32_t at = id < 0 ? NO_ID : table_find(&reading->stacks, &id), marker;
    if (at != NO_ID) {
        const struct stored_stack *stack = &reading->stacks.items[at];
        return add_frames(reading,
                          little_endian(pool_text(&reading->bytes, stack->bytes),
                                        pool_length(&reading->bytes, stack->bytes)),
                          stack->has_build_ids, pid);
    }
    TRY(builder_add_marker(reading->builder,
                           is_kernel_field(field) ? "[Missed Kernel Stack]" : "[Missed User Stack]",
                           &marker));
    return vec_push(&reading->frames, marker);
}

struct count {
    struct task_ids ids;
    const char *comm, *weight_name;
    uint32_t labels;
    int64_t weight;
    size_t stacks;
    bool overflows;
};

/* In the kernel "pid" means a thread, so next to a field "tgid" it is the thread's id. */
static pconv_error *read_field(pconv_builder *builder, const struct dump_field *field,
                               bool has_tgid, struct count *count)
{
    const char *name = field->name;
    if (is_stack_field(field))
        count->stacks++;
    else if (field->text &&
             (strstr(name, "comm") || same_text(name, "name") || same_text(name, "task")))
        count->comm = field->text;
    else if (field->text)
        return *field->text ? builder_add_label(builder, &(struct label_spec){name, field->text},
                                                &count->labels)
                            : NULL;
    else if (same_text(name, "tgid") || (same_text(name, "pid") && !has_tgid))
        count->ids.pid = (int32_t)field->number;
    else if (same_text(name, "tid") || same_text(name, "pid"))
        count->ids.tid = (int32_t)field->number;
    else if (field->in_value && (!count->weight_name || same_text(name, count->weight_name)))
        count->weight_name = name,
        count->overflows |= __builtin_add_overflow(count->weight, field->number, &count->weight);
    else if (!field->in_value && !strstr(name, "pad") && !ends_with(name, "_ip"))
        return builder_add_label(builder, &(struct label_spec){name, .number = field->number},
                                 &count->labels);
    return NULL;
}

static pconv_error *describe_bytes(const struct reading *reading, struct dump_entry *entry)
{
    const char *layout = builder_options(reading->builder)->bpf_key, *name = reading->input->name;
    size_t size = entry->value.size / entry->cpus;
    if (!layout && entry->key.size != 4)
        return error_new(
            PCONV_ERROR_INPUT,
            "%s: the dump has no BTF to say what the %zu bytes of a key are; describe them, as in --bpf-key pid:u32,user_stack:s32,kernel_stack:s32,comm:char16",
            name, entry->key.size);
    if (size < 4 || (size > 4 && size < 8))
        return error_new(PCONV_ERROR_INPUT, "%s: a value of %zu bytes is no count", name, size);
    TRY(layout_apply(layout ? layout : "stack:s32", name, entry));
    for (struct cursor values = little_endian(entry->value.data, entry->value.size);
         values.left >= size;) {
        struct cursor value = cursor_split(&values, size);
        TRY(vec_push(
            &entry->fields,
            (struct dump_field){"count", NULL, (int64_t)cursor_word(&value, MIN(size, 8)), true}));
    }
    return NULL;
}

static pconv_error *add_sample(struct reading *reading, const struct count *count)
{
    uint32_t thread, event;
    TRY(builder_add_text_event(reading->builder, NULL, "count", &event));
    TRY(builder_add_thread(reading->builder, count->ids, count->comm, count->labels, &thread));
    uint32_t stack;
    TRY(builder_add_stack(reading->builder, &reading->frames, &stack));
    return builder_add_sample(reading->builder,
                              plain_sample(stack, thread, event, (struct decimal){count->weight}));
}

static pconv_error *add_lone_stack(struct reading *reading, const struct dump_entry *entry)
{
    if (entry->key.size != 4 || entry->value.size <= 8 || entry->cpus != 1)
        return error_new(
            PCONV_ERROR_INPUT,
            "%s: a map of counts holds only the ids of its stacks; give the dump of its stack-trace map to --bpf-stacks",
            reading->input->name);
    TRY(feedback_warn(
        builder_feedback(reading->builder),
        "%s: a stack-trace map has no counts, so each stack counts once; convert the map of counts, with --bpf-stacks for this one",
        reading->input->name));
    TRY(add_frames(reading, little_endian(entry->value.data, entry->value.size),
                   has_build_ids(&entry->value), UNKNOWN));
    return add_sample(reading, &(struct count){{UNKNOWN, UNKNOWN}, .weight = 1});
}

static pconv_error *add_count(void *context, struct dump_entry *entry)
{
    struct reading *reading = context;
    const struct reading_options *options = builder_options(reading->builder);
    bool has_names = false, has_tgid = false;
    VEC_EACH (field, &entry->fields) {
        has_names |= !field->in_value;
        has_tgid |= same_text(field->name, "tgid");
    }
    reading->frames.count = 0;
    if (!has_names && !entry->value.size)
        return NULL; /* an error, in the place of a value */
    if (!options->bpf_stacks)
        return add_lone_stack(reading, entry);
    if (!has_names) {
        TRY(describe_bytes(reading, entry));
        has_tgid = options->bpf_key && strstr(options->bpf_key, "tgid:");
    }
    struct count count = {{UNKNOWN, UNKNOWN}};
    VEC_EACH (field, &entry->fields)
        TRY(read_field(reading->builder, field, has_tgid, &count));
    if (count.overflows)
        return error_new(PCONV_ERROR_INPUT,
                         "%s: the values of one key add up to more than 63 bits hold",
                         reading->input->name);
    if (!count.stacks || !count.weight_name)
        return error_new(PCONV_ERROR_INPUT, "%s: %s", reading->input->name,
                         count.stacks ? "its values hold no number"
                                      : "no member of its keys has \"stack\" in its name");
    for (int in_kernel = 1; in_kernel >= 0; in_kernel--)
        VEC_EACH (field, &entry->fields)
            if (is_stack_field(field) && is_kernel_field(field) == in_kernel)
                TRY(add_stack(reading, field, count.ids.pid));
    if (!reading->frames.count) {
        TRY(vec_push(&reading->frames, 0));
        TRY(builder_add_marker(reading->builder, "[no stack]", reading->frames.items));
    }
    return add_sample(reading, &count);
}

static pconv_error *read_stacks(struct reading *reading, const char *path)
{
    struct feedback *feedback = builder_feedback(reading->builder);
    SCOPED(input_close) pconv_input input = {0};
    AUTO_FREE struct text head = {0};
    TRY(input_open(&input, path, feedback));
    TRY(input_read_head(&input, &head));
    TRY(input_recode_text(&input, &head));
    if (!dump_recognize((const uint8_t *)head.data, head.size) &&
        head.size != strspn(head.data, "[] \r\n"))
        return error_new(PCONV_ERROR_INPUT, "%s: not the output of bpftool map dump", input.name);
    pconv_error *error = dump_read(&input, feedback, store_stack, reading);
    return error_first(input_check_unchanged(&input), error);
}

static pconv_error *read_bpftool(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {builder, input};
    if (builder_options(builder)->bpf_stacks)
        TRY(read_stacks(&reading, builder_options(builder)->bpf_stacks));
    return dump_read(input, builder_feedback(builder), add_count, &reading);
}

const pconv_format bpftool_format = {
    .size = sizeof(pconv_format),
    .name = "bpftool",
    .description = "bpftool's dump of a map of counts, with --bpf-stacks",
    .recognize = dump_recognize,
    .read = read_bpftool,
};
