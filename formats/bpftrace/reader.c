/* Makes an event of each of bpftrace's maps that has stacks or functions in its keys. */
#include "formats/bpftrace/columns.h"
#include "formats/bpftrace/frames.h"
#include "formats/bpftrace/prints.h"
#include "formats/format.h"
#include "model/labels.h"
#include "model/quantity.h"

#include <stdio.h>

struct reading {
    pconv_builder *builder;
    struct bpftrace_dump dump;
    VEC(struct columns) columns; /* of each map */
    struct key key;
    frame_list frames;
};

static void reading_deinit(struct reading *reading)
{
    bpftrace_dump_deinit(&reading->dump);
    VEC_EACH (columns, &reading->columns)
        columns_deinit(columns);
    free(reading->columns.items);
    key_deinit(&reading->key);
    free(reading->frames.items);
}

static const char *map_name(const struct reading *reading, size_t map)
{
    return pool_text(&reading->dump.names, (uint32_t)map + 1);
}

struct owner {
    struct task_ids ids;
    int32_t cpu;
    const char *comm;
    uint32_t labels;
};

static pconv_error *read_part(pconv_builder *builder, const struct column *column, size_t position,
                              const struct key_piece *piece, struct owner *owner)
{
    if (piece->kind == PIECE_EMPTY || column->role == ROLE_STACK || column->role == ROLE_FUNCTION)
        return NULL;
    bool is_id = piece->kind == PIECE_NUMBER && piece->number >= 0 && piece->number <= INT32_MAX;
    char numbered[32];
    snprintf(numbered, sizeof numbered, "key%zu", position + 1);
    const char *name = column->name ? column->name : numbered;
    if (column->role == ROLE_COMM)
        owner->comm = piece->start;
    else if (is_id && column->role == ROLE_PID)
        owner->ids.pid = (int32_t)piece->number;
    else if (is_id && column->role == ROLE_TID)
        owner->ids.tid = (int32_t)piece->number;
    else if (is_id && column->role == ROLE_CPU)
        owner->cpu = (int32_t)piece->number;
    else if (piece->kind == PIECE_NUMBER)
        return builder_add_label(builder, &(struct label_spec){name, .number = piece->number},
                                 &owner->labels);
    else
        return builder_add_label(builder, &(struct label_spec){name, piece->start}, &owner->labels);
    return NULL;
}

static pconv_error *add_code(struct reading *reading, const struct column *column,
                             const struct key_piece *piece, int32_t pid)
{
    bool in_kernel = column->for_kernel > 0;
    if (column->role == ROLE_STACK && piece->kind == PIECE_STACK)
        return bpftrace_add_stack(reading->builder, &reading->key.frames.items[piece->first_frame],
                                  piece->frame_count, pid, in_kernel, &reading->frames);
    if (column->role != ROLE_FUNCTION || piece->kind == PIECE_EMPTY)
        return NULL;
    struct printed_frame printed = {0};
    printed_take_offset(piece->start);
    printed_set_name(piece->start, &printed);
    uint32_t frame;
    /* ksym() of a sample in user mode gives its bare address. */
    TRY(printed_add_frame(reading->builder, &printed, 1,
                          (struct printed_context){pid, in_kernel && !printed.address}, &frame));
    return vec_push(&reading->frames, frame);
}

static pconv_error *add_entry(struct reading *reading, const struct columns *columns,
                              const struct map_entry *entry, uint32_t event)
{
    TRY(columns_split(columns, &reading->dump, entry->key, &reading->key));
    const struct key_piece *pieces = reading->key.pieces.items;
    const struct column *list = columns->list.items;
    size_t count = reading->key.pieces.count;
    struct owner owner = {{UNKNOWN, UNKNOWN}, UNKNOWN};
    for (size_t i = 0; i < count; i++)
        TRY(read_part(reading->builder, &list[i], i, &pieces[i], &owner));
    reading->frames.count = 0;
    for (int in_kernel = 1; in_kernel >= 0; in_kernel--)
        for (size_t i = 0; i < count; i++)
            if ((list[i].for_kernel > 0) == in_kernel)
                TRY(add_code(reading, &list[i], &pieces[i], owner.ids.pid));
    uint32_t thread;
    TRY(builder_add_thread(reading->builder, owner.ids, owner.comm, owner.labels, &thread));
    uint32_t stack;
    TRY(builder_add_stack(reading->builder, &reading->frames, &stack));
    struct sample_spec sample = plain_sample(stack, thread, event, entry->value);
    sample.cpu = owner.cpu;
    return builder_add_sample(reading->builder, sample);
}

/* Scripts call their maps @usecs or @offcpu_ns, but a name is no proof. */
static pconv_error *suggest_unit(const struct reading *reading, const char *map)
{
    const char *word = strrchr(map, '_') ? strrchr(map, '_') + 1 : map + 1;
    if (builder_options(reading->builder)->unit || strlen(word) < 2 ||
        !unit_nanoseconds(unit_named(word)))
        return NULL;
    return feedback_warn(
        builder_feedback(reading->builder),
        "%s: the numbers of %s are taken for samples; if they are times, give --unit %s",
        reading->dump.name, map, word);
}

static pconv_error *choose_prints(const struct reading *reading, size_t map,
                                  const struct prints *prints, bool *takes_last)
{
    unsigned asked = builder_options(reading->builder)->bpf_prints;
    const char *input = reading->dump.name, *name = map_name(reading, map);
    struct feedback *feedback = builder_feedback(reading->builder);
    *takes_last = asked ? asked == BPF_PRINTS_LAST : prints->kind == PRINTS_REPEAT;
    if (asked || prints->kind == PRINTS_ADD_UP)
        return NULL;
    if (prints->kind == PRINTS_REPEAT)
        return feedback_warn(
            feedback,
            "%s: %s is printed %zu times and only grows, so its last print alone counts; if the script clears it, give --bpf-prints sum",
            input, name, prints->count);
    /* One print has a function once for each of its addresses. */
    if (prints->are_guessed && !columns_with_role(&reading->columns.items[map], ROLE_STACK))
        return feedback_warn(
            feedback,
            "%s: %s is taken for one print; if the script prints it repeatedly without clear(), give --bpf-prints last",
            input, name);
    return error_new(
        PCONV_ERROR_INPUT,
        "%s: %s %s, and the dump does not show whether its numbers add up; give --bpf-prints sum if the script clears it or prints it once, or --bpf-prints last if it prints it again without clear()",
        input, name, prints->are_guessed ? "repeats its keys" : "is printed more than once");
}

static pconv_error *add_map(struct reading *reading, size_t id)
{
    const struct map *map = &reading->dump.maps.items[id];
    const struct columns *columns = &reading->columns.items[id];
    const char *name = map_name(reading, id);
    if (!columns->all_fit)
        return error_new(
            PCONV_ERROR_INPUT,
            "%s: the keys of %s do not all have the same parts; name them, as in --bpf-key comm,kstack,ustack",
            reading->dump.name, name);
    struct prints prints;
    bool takes_last;
    TRY(prints_judge(&reading->dump, map, &prints));
    TRY(choose_prints(reading, id, &prints, &takes_last));
    TRY(suggest_unit(reading, name));
    if (map->has_averages)
        TRY(feedback_warn(
            builder_feedback(reading->builder),
            "%s: %s holds averages, which do not add up along a stack; use sum() or stats() in the script",
            reading->dump.name, name));
    uint32_t event;
    TRY(builder_add_text_event(reading->builder, name, "count", &event));
    size_t end = takes_last ? prints.last_end : map->entries.count;
    for (size_t i = takes_last ? prints.last_start : 0; i < end; i++)
        TRY(add_entry(reading, columns, &map->entries.items[i], event));
    return NULL;
}

static bool is_profile(const struct columns *columns)
{
    return columns_with_role(columns, ROLE_STACK) || columns_with_role(columns, ROLE_FUNCTION);
}

static pconv_error *find_columns(struct reading *reading)
{
    /* A list with types is meant for a dump of bpftool among the inputs. */
    const char *list = builder_options(reading->builder)->bpf_key;
    list = list && strchr(list, ':') ? NULL : list;
    bool has_entries = false, is_list_used = false;
    VEC_EACH (map, &reading->dump.maps) {
        TRY(vec_push(&reading->columns, (struct columns){0}));
        if (!map->entries.count)
            continue;
        TRY(columns_find(vec_last(&reading->columns), &reading->dump, map, list));
        has_entries = true;
        is_list_used |= vec_last(&reading->columns)->is_given;
    }
    if (list && has_entries && !is_list_used)
        return error_new(PCONV_ERROR_INPUT, "%s: no map has keys that fit --bpf-key %s",
                         reading->dump.name, list);
    return NULL;
}

/* A name such as vfs_read could be a comm. It is a function where the dump has no other profile. */
static pconv_error *settle_likely_functions(struct reading *reading)
{
    bool has_profile = false;
    VEC_EACH (columns, &reading->columns)
        has_profile |= is_profile(columns);
    for (size_t id = 0; id < reading->columns.count; id++) {
        struct columns *columns = &reading->columns.items[id];
        struct column *likely = is_profile(columns) ? NULL : columns_likely_function(columns);
        if (!likely)
            continue;
        if (has_profile && !likely->has_long_texts && likely->for_kernel <= 0) {
            TRY(feedback_warn(
                builder_feedback(reading->builder),
                "%s: %s is passed over; if its keys are functions, name their parts, as in --bpf-key usym",
                reading->dump.name, map_name(reading, id)));
            continue;
        }
        likely->role = ROLE_FUNCTION;
        columns_infer_roles(columns);
    }
    return NULL;
}

static pconv_error *read_bpftrace(pconv_builder *builder, const pconv_input *input)
{
    SCOPED(reading_deinit) struct reading reading = {builder, {input->name}};
    struct bpftrace_dump *dump = &reading.dump;
    AUTO_FREE struct text head = {0};
    TRY(input_read_head(input, &head));
    dump->is_json = bpftrace_is_json((const uint8_t *)head.data, head.size);
    TRY((dump->is_json ? bpftrace_read_json : bpftrace_read_text)(dump, input,
                                                                  builder_feedback(builder)));
    builder_count_lost(builder, dump->lost);
    TRY(find_columns(&reading));
    TRY(settle_likely_functions(&reading));

    bool has_entries = false, has_profile = false;
    for (size_t id = 0; id < dump->maps.count; id++) {
        has_entries |= dump->maps.items[id].entries.count > 0;
        if (!is_profile(&reading.columns.items[id]))
            continue;
        has_profile = true;
        TRY(add_map(&reading, id));
    }
    if (has_entries && !has_profile)
        return error_new(
            PCONV_ERROR_INPUT,
            "%s: no samples: no map has a stack in its keys; if they hold functions, name their parts, as in --bpf-key usym",
            input->name);
    return NULL;
}

static bool recognize(const uint8_t *head, size_t size)
{
    return bpftrace_is_text(head, size) || bpftrace_is_json(head, size);
}

const pconv_format bpftrace_format = {
    .size = sizeof(pconv_format),
    .name = "bpftrace",
    .description = "bpftrace's maps with stacks or functions in their keys, as text or JSON",
    .recognize = recognize,
    .read = read_bpftrace,
};
