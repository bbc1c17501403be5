#include "record/samples.h"

#include "base/cursor.h"
#include "record/attrs.h"
#include "record/bytes.h"
#include "record/sparse_stack.h"

#define LARGEST_RECORD (UINT16_MAX & ~7)
/* Of Go's system stacks, which lie in its heap too. */
#define GO_STACK_WORDS 1024

/* The fields that attrs.c asks for. Records are aligned in the kernel's buffers. */
struct fields {
    uint64_t ip;
    struct sampled_thread thread;
    const uint64_t *chain;
    size_t chain_length;
    size_t size_before_stack;
    struct stack_copy copy;
};

static struct fields take_fields(const struct perf_event_attr *attr,
                                 const struct perf_event_header *sample)
{
    struct cursor body = cursor_over(sample + 1, sample->size - sizeof *sample, false);
    cursor_u64(&body); /* the event */
    struct fields fields = {.ip = cursor_u64(&body)};
    fields.thread.pid = (int)cursor_u32(&body);
    fields.thread.tid = (int)cursor_u32(&body);
    cursor_u64(&body); /* the time */
    fields.thread.cpu = cursor_u32(&body);
    cursor_take(&body, attr->sample_type & PERF_SAMPLE_PERIOD ? 12 : 4);
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
        fields.chain_length = cursor_u64(&body);
        fields.chain = (const void *)cursor_take_array(&body, fields.chain_length, 8);
    }
    if (attr->sample_type & PERF_SAMPLE_RAW)
        cursor_take(&body, cursor_u32(&body));
    uint64_t abi = attr->sample_type & PERF_SAMPLE_REGS_USER ? cursor_u64(&body) : 0;
    const uint64_t *registers = (const void *)cursor_take_array(
        &body, abi ? (uint64_t)__builtin_popcountll(attr->sample_regs_user) : 0, 8);
    fields.size_before_stack = sample->size - body.left;
    uint64_t size = attr->sample_type & PERF_SAMPLE_STACK_USER ? cursor_u64(&body) : 0;
    const uint64_t *words = (const void *)cursor_take(&body, size);
    uint64_t valid = size ? cursor_u64(&body) : 0;
    if (body.overrun)
        return (struct fields){0};
    if (size && abi == PERF_SAMPLE_REGS_ABI_64)
        fields.copy =
            (struct stack_copy){words, MIN(valid, size) / 8, registers[STACK_POINTER_INDEX]};
    return fields;
}

/*
 * A goroutine's stack lies in the heap, so its copy runs on into the stacks of others. Go keeps
 * frame pointers, so the chain ends in the last word that matters.
 */
static size_t words_of_goroutine(const struct fields *fields)
{
    uint64_t root = fields->chain[fields->chain_length - 1];
    for (size_t i = 0; i < fields->copy.count; i++)
        if (fields->copy.words[i] == root)
            return i + 1;
    return MIN(fields->copy.count, GO_STACK_WORDS);
}

static bool is_goroutine(const struct survey *survey, const struct watched_process *process,
                         const struct fields *fields)
{
    const size_t shortest = 4; /* a marker, the leaf, and two callers */
    return process && fields->chain_length >= shortest &&
           fields->chain_length < survey->most_frames &&
           fields->chain[fields->chain_length - 1] - process->go_start < process->go_size;
}

pconv_error *sample_add(struct survey *survey, const struct perf_event_attr *attr,
                        const struct perf_event_header *sample, bool thins_stack,
                        struct text *records)
{
    struct fields fields = take_fields(attr, sample);
    thins_stack &= fields.size_before_stack != 0;
    page_set(survey->pages.sampled, fields.ip);
    for (size_t i = 0; i < fields.chain_length; i++)
        page_set(survey->pages.sampled, fields.chain[i]);
    for (size_t i = 0; !thins_stack && i < fields.copy.count; i++)
        page_set(survey->pages.sampled, fields.copy.words[i]);
    size_t start = records->size, end = start + LARGEST_RECORD;
    text_add_bytes(records, sample, thins_stack ? fields.size_before_stack : sample->size);
    /* The copy's size becomes 0, or perf would add its frames to those of the chain. */
    if (thins_stack)
        add_u64(records, 0);
    TRY(python_add_frames(&survey->python, fields.thread, end - MIN(records->size, end), records));
    if (is_goroutine(survey, watched_find(&survey->watched, fields.thread.pid), &fields))
        fields.copy.count = words_of_goroutine(&fields);
    if (thins_stack && fields.copy.count)
        sparse_stack_add(&survey->pages, fields.copy, end - records->size, records);
    TRY(text_error(records));
    uint16_t size = (uint16_t)(records->size - start);
    memcpy(records->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
    return NULL;
}
