#include "formats/perf/tracepoints.h"

#include "base/scan.h"
#include "events/abi.h"
#include "model/labels.h"
#include "model/stand_ins.h"

#include <pthread.h>
#include <traceevent/event-parse.h>

#define MOST_FIELDS 64
#define RELATIVE_FLAG 256 /* TEP_FIELD_IS_RELATIVE, which older headers lack */

static pconv_error *keep_event(struct tracepoints *tracepoints, const struct tep_event *event)
{
    struct arena *arena = &tracepoints->arena;
    struct tracepoint_field *fields =
        arena_allocate(arena, MIN((size_t)event->format.nr_fields, MOST_FIELDS) * sizeof *fields);
    char *name = arena_allocate(arena, strlen(event->system) + strlen(event->name) + 2);
    TRY_ALLOC(fields && name);
    stpcpy(stpcpy(stpcpy(name, event->system), ":"), event->name);
    struct tracepoint kept = {(uint64_t)event->id, name, fields};
    for (const struct tep_format_field *field = event->format.fields;
         field && kept.field_count < MIN((size_t)event->format.nr_fields, MOST_FIELDS);
         field = field->next) {
        bool is_text = field->flags & TEP_FIELD_IS_STRING;
        if (!is_text && (field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)))
            continue;
        fields[kept.field_count] =
            (struct tracepoint_field){arena_copy(arena, field->name, strlen(field->name)),
                                      (uint32_t)field->offset,
                                      (uint32_t)field->size,
                                      field->flags & TEP_FIELD_IS_SIGNED,
                                      is_text,
                                      field->flags & TEP_FIELD_IS_DYNAMIC,
                                      field->flags & RELATIVE_FLAG};
        TRY_ALLOC(fields[kept.field_count++].name);
    }
    uint32_t at;
    return table_intern(&tracepoints->list, &kept, &at);
}

/* libtraceevent crashes if its tokens give out between an array's brackets. */
static bool is_safe_to_parse(const struct text *description)
{
    bool is_in_brackets = false;
    for (size_t i = 0; i < description->size; i++) {
        char next = description->data[i];
        if ((next < ' ' && !is_one_of(next, "\t\n")) || next > '~' ||
            (is_in_brackets && is_one_of(next, "\n\"'")))
            return false;
        is_in_brackets = next == '[' || (is_in_brackets && next != ']');
    }
    return true;
}

static pconv_error *read_format(struct tracepoints *tracepoints, const char *system,
                                struct cursor text)
{
    /*
     * The "print fmt" part is a piece of C that we do not need, and the riskiest to parse. Cut it
     * off.
     */
    const uint8_t *printing = text.left ? memmem(text.at, text.left, "print fmt:", 10) : NULL;
    AUTO_FREE struct text fields = {0};
    text_add_bytes(&fields, text.at, printing ? (size_t)(printing - text.at) : text.left);
    text_add(&fields, "print fmt: \"\"\n");
    TRY(text_error(&fields));
    if (!is_safe_to_parse(&fields))
        return NULL;

    static pthread_mutex_t lock =
        PTHREAD_MUTEX_INITIALIZER; /* libtraceevent's parser works on globals */
    pthread_mutex_lock(&lock);
    struct tep_handle *handle = tep_alloc();
    struct tep_event *event = NULL;
    pconv_error *error = handle ? NULL : error_no_memory();
    if (handle && tep_parse_format(handle, &event, fields.data, fields.size, system) == 0 && event)
        error = keep_event(tracepoints, event);
    tep_free(handle);
    pthread_mutex_unlock(&lock);
    return error;
}

static pconv_error *read_system(struct tracepoints *tracepoints, const char *system,
                                struct cursor *data)
{
    for (uint32_t events = cursor_u32(data); events && !data->overrun; events--)
        TRY(read_format(tracepoints, system, cursor_split(data, cursor_u64(data))));
    return NULL;
}

pconv_error *tracepoints_read(struct tracepoints *tracepoints, struct cursor *data)
{
    const uint8_t *magic = cursor_take(data, strlen(TRACING_MAGIC));
    if (!magic || memcmp(magic, TRACING_MAGIC, strlen(TRACING_MAGIC)) != 0)
        cursor_fail(data);
    cursor_string(data); /* the version */
    data->swap = cursor_u8(data) != HOST_IS_BIG_ENDIAN;
    cursor_take(data, 5);                        /* the sizes of a long and of a page */
    for (int header = 0; header < 2; header++) { /* of the ring buffer's pages and events */
        cursor_string(data);
        cursor_take(data, cursor_u64(data));
    }
    TRY(read_system(tracepoints, "ftrace", data));
    for (uint32_t systems = cursor_u32(data); systems && !data->overrun; systems--)
        TRY(read_system(tracepoints, cursor_string(data), data));
    return NULL;
}

void tracepoints_deinit(struct tracepoints *tracepoints)
{
    table_deinit(&tracepoints->list);
    arena_deinit(&tracepoints->arena);
}

const struct tracepoint *tracepoints_find(const struct tracepoints *tracepoints, uint64_t id)
{
    uint32_t at = table_find(&tracepoints->list, &id);
    return at == NO_ID ? NULL : &tracepoints->list.items[at];
}

static bool read_number(const struct tracepoint_field *field, struct cursor raw, int64_t *number)
{
    uint32_t size = field->size;
    if (size != 1 && size != 2 && size != 4 && size != 8)
        return false;
    cursor_take(&raw, field->offset);
    uint64_t bits = size == 1   ? cursor_u8(&raw)
                    : size == 2 ? cursor_u16(&raw)
                                : cursor_word(&raw, size);
    uint64_t sign = field->is_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    *number = (int64_t)((bits ^ sign) - sign);
    return !raw.overrun;
}

bool tracepoint_number(const struct tracepoint *tracepoint, const char *name, struct cursor raw,
                       int64_t *number)
{
    for (size_t i = 0; i < tracepoint->field_count; i++)
        if (same_text(tracepoint->fields[i].name, name))
            return read_number(&tracepoint->fields[i], raw, number);
    return false;
}

static struct cursor find_text(const struct tracepoint_field *field, struct cursor raw)
{
    struct cursor place = raw;
    cursor_take(&place, field->offset);
    if (!field->is_indirect)
        return cursor_split(&place, field->size);
    uint32_t packed = cursor_u32(&place);
    cursor_take(&raw, (packed & 0xffff) +
                          (field->is_relative ? (uint64_t)field->offset + field->size : 0));
    return cursor_split(&raw, packed >> 16);
}

void tracepoint_add_labels(const struct tracepoint *tracepoint, struct cursor raw,
                           struct text *labels)
{
    for (const struct tracepoint_field *field = tracepoint->fields;
         field < tracepoint->fields + tracepoint->field_count; field++) {
        struct cursor text = field->is_text ? find_text(field, raw) : (struct cursor){0};
        int64_t number;
        if (text.left)
            packed_labels_add_text(labels, field->name, (const char *)text.at,
                                   strnlen((const char *)text.at, text.left));
        else if (!field->is_text && read_number(field, raw, &number))
            packed_labels_add_number(labels, field->name, number,
                                     !field->is_signed &&
                                         looks_like_kernel_address((uint64_t)number));
    }
}
