#include "formats/jfr/stacks.h"

#include "formats/jfr/encoding.h"

/* async-profiler gives native functions this descriptor, and their library for a class. */
#define NO_DESCRIPTOR "()L;"

void jfr_stacks_deinit(struct jfr_stacks *stacks)
{
    pool_deinit(&stacks->chains);
    pool_deinit(&stacks->names);
    void *blocks[] = {stacks->frame_of_chain.items,
                      stacks->frames.items,
                      stacks->lines.items,
                      stacks->known.items,
                      stacks->kind.data,
                      stacks->class.data,
                      stacks->name.data};
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        free(blocks[i]);
}

#define KIND_INLINED (FRAME_MARKER + 1)

/* An enum frame_kind, or KIND_INLINED. */
static pconv_error *find_kind(struct jfr_stacks *stacks, const struct jfr_record *frame,
                              uint32_t *kind)
{
    struct jfr_constant *constant = jfr_get(stacks->values, frame, ROLE_TYPE).constant;
    if (constant && (*kind = constant->meaning) <= KIND_INLINED)
        return NULL;
    stacks->kind.size = 0;
    TRY(jfr_add_text(stacks->values, frame, ROLE_TYPE, &stacks->kind));
    const char *text = text_string(&stacks->kind);
    *kind = same_text(text, "Inlined")       ? KIND_INLINED
            : same_text(text, "Interpreted") ? FRAME_INTERPRETER
            : same_text(text, "Kernel")      ? FRAME_KERNEL
            : ends_with(text, "compiled")    ? FRAME_JIT
                                             : FRAME_NATIVE;
    if (constant)
        constant->meaning = *kind;
    return NULL;
}

static pconv_error *keep(struct jfr_stacks *stacks, const char *text, const char **kept)
{
    uint32_t id;
    TRY(pool_intern(&stacks->names, text, &id));
    *kept = pool_text(&stacks->names, id);
    return NULL;
}

/* Leaves the line without a function if the frame has no name. */
static pconv_error *describe_native(struct jfr_stacks *stacks, char *name, struct place_spec *place,
                                    struct line_spec *line)
{
    if (ends_with(name, "_[k]"))
        name[strlen(name) - strlen("_[k]")] = '\0';
    /* For code without a symbol, async-profiler gives the library's path. */
    TRY(keep(stacks, *name == '/' ? name : text_string(&stacks->class), &place->module));
    if (!*name || *name == '/' || same_text(name, "unknown"))
        return NULL;
    line->spelling = SPELLED_BY_LINKER;
    return keep(stacks, name, &line->function);
}

static pconv_error *describe_frame(struct jfr_stacks *stacks, const struct jfr_record *frame,
                                   struct place_spec *place)
{
    const struct jfr_values *values = stacks->values;
    struct text *name = &stacks->name;
    struct jfr_value value = jfr_get(values, frame, ROLE_METHOD);
    struct jfr_record method;
    jfr_take_record(values, value.type, &value.bytes, &method);
    stacks->class.size = name->size = 0;
    TRY(jfr_add_class_name(values, jfr_get(values, &method, ROLE_TYPE), &stacks->class));
    text_format(name, "L%s;", text_string(&stacks->class));
    size_t method_at = name->size;
    TRY(jfr_add_text(values, &method, ROLE_NAME, name));
    size_t descriptor_at = name->size;
    TRY(jfr_add_text(values, &method, ROLE_DESCRIPTOR, name));
    text_string(name);
    TRY(text_error(name));
    struct line_spec line = {.number = (uint32_t)MAX((int32_t)jfr_get_number(frame, ROLE_LINE), 0),
                             .spelling = SPELLED_BY_JIT};
    if (stacks->class.size && name->size > descriptor_at && !ends_with(name->data, NO_DESCRIPTOR)) {
        TRY(keep(stacks, name->data, &line.function));
    } else {
        name->data[descriptor_at] = '\0';
        TRY(describe_native(stacks, name->data + method_at, place, &line));
    }
    return line.function ? vec_push(&stacks->lines, line) : NULL;
}

/* The bytes hold inlined frames, and then the one that they are inlined into unless it was cut off.
 */
static pconv_error *add_chain(struct jfr_stacks *stacks, const struct jfr_type *type,
                              struct cursor bytes, uint32_t kind)
{
    uint32_t id;
    TRY(pool_intern_bytes(&stacks->chains, (const char *)bytes.at, bytes.left, &id));
    if (id > stacks->frame_of_chain.count) {
        struct place_spec place = {.kind = kind == KIND_INLINED ? FRAME_JIT : kind,
                                   .is_inlined = kind == KIND_INLINED};
        stacks->lines.count = 0;
        for (struct jfr_record frame; bytes.left;) {
            jfr_take_record(stacks->values, type, &bytes, &frame);
            TRY(describe_frame(stacks, &frame, &place));
        }
        TRY(vec_push(&stacks->frame_of_chain, 0));
        TRY(builder_add_named_frame(stacks->builder, &place, stacks->lines.items,
                                    stacks->lines.count, vec_last(&stacks->frame_of_chain)));
    }
    return vec_push(&stacks->frames, stacks->frame_of_chain.items[id - 1]);
}

static pconv_error *add_frames(struct jfr_stacks *stacks, struct jfr_value list)
{
    uint64_t left = jfr_number(&list.bytes);
    for (const uint8_t *start = list.bytes.at; left; left--) {
        struct jfr_record frame;
        uint32_t kind;
        jfr_take_record(stacks->values, list.type, &list.bytes, &frame);
        if (list.bytes.overrun)
            break;
        TRY(find_kind(stacks, &frame, &kind));
        if (kind == KIND_INLINED && left > 1)
            continue;
        TRY(add_chain(stacks, list.type, cursor_over(start, (size_t)(list.bytes.at - start), false),
                      kind));
        start = list.bytes.at;
    }
    return NULL;
}

pconv_error *jfr_add_stack(struct jfr_stacks *stacks, struct jfr_value trace, uint32_t *stack)
{
    uint32_t known = trace.constant ? trace.constant->meaning : NO_ID;
    if (known < stacks->known.count) {
        *stack = stacks->known.items[known];
        return NULL;
    }
    struct jfr_record record;
    jfr_take_record(stacks->values, trace.type, &trace.bytes, &record);
    stacks->frames.count = 0;
    TRY(add_frames(stacks, jfr_get(stacks->values, &record, ROLE_FRAMES)));
    if (jfr_get_number(&record, ROLE_TRUNCATED)) {
        stacks->truncated++;
        TRY(vec_push(&stacks->frames, 0));
        TRY(builder_add_marker(stacks->builder, TRUNCATION_MARK, vec_last(&stacks->frames)));
    }
    TRY(builder_add_stack(stacks->builder, &stacks->frames, stack));
    if (trace.constant)
        trace.constant->meaning = (uint32_t)stacks->known.count;
    return trace.constant ? vec_push(&stacks->known, *stack) : NULL;
}
