#include "formats/perf/sample.h"

#include "model/profile.h"

static void skip_words(struct cursor *body, uint64_t fields)
{
    if (fields)
        cursor_take(body, 8 * (size_t)__builtin_popcountll(fields));
}

static struct cursor take_items(struct cursor *body, uint64_t count, size_t item_size)
{
    const uint8_t *items = cursor_take_array(body, count, item_size);
    return cursor_over(items, items ? count * item_size : 0, body->swap);
}

static void take_counters(struct perf_sample *sample, uint64_t format, struct cursor *body)
{
    uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    uint64_t count = 1;
    size_t between = 8 * (size_t)__builtin_popcountll(times); /* a lone value and its id */
    if (format & PERF_FORMAT_GROUP) {
        count = cursor_u64(body);
        skip_words(body, times);
        between = 0;
    }
    sample->counter_id_at = 8 + between;
    sample->counter_size = sample->counter_id_at + (format & PERF_FORMAT_ID ? 8 : 0) +
                           (format & READ_FORMAT_LOST ? 8 : 0);
    sample->counters = take_items(body, count, sample->counter_size);
}

static void take_branches(struct perf_sample *sample, uint64_t type, struct cursor *body)
{
    uint64_t count = cursor_u64(body);
    skip_words(body, type & PERF_SAMPLE_BRANCH_HW_INDEX);
    sample->branches = take_items(body, count, BRANCH_SIZE);
    if (type & BRANCH_COUNTERS)
        take_items(body, count, 8);
}

static struct cursor take_registers(struct cursor *body, uint64_t mask, uint64_t *abi)
{
    *abi = cursor_u64(body);
    return take_items(body, *abi ? (uint64_t)__builtin_popcountll(mask) : 0, 8);
}

static struct cursor take_stack(struct cursor *body)
{
    struct cursor stack = cursor_split(body, cursor_u64(body));
    uint64_t valid = stack.left ? cursor_u64(body) : 0;
    if (valid > stack.left)
        cursor_fail(body);
    else
        stack.left = valid;
    return stack;
}

static void take_rare_fields(struct perf_sample *sample, const struct attr *attr,
                             struct cursor *body)
{
    uint64_t fields = attr->sample_type, ignored;
    if (fields & PERF_SAMPLE_RAW)
        sample->raw = cursor_split(body, cursor_u32(body));
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        take_branches(sample, attr->branch_type, body);
    if (fields & PERF_SAMPLE_REGS_USER)
        sample->regs = take_registers(body, attr->user_regs, &sample->regs_abi);
    if (fields & PERF_SAMPLE_STACK_USER)
        sample->stack = take_stack(body);
    /* In either byte order, the struct has the latency in the low half of its word. */
    if (fields & LATENCY_FIELDS)
        sample->latency =
            cursor_u64(body) & (fields & PERF_SAMPLE_WEIGHT_STRUCT ? UINT32_MAX : UINT64_MAX);
    skip_words(body, fields & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
    if (fields & PERF_SAMPLE_REGS_INTR)
        take_registers(body, attr->intr_regs, &ignored);
    skip_words(body, fields & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
                               PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE));
    if (fields & PERF_SAMPLE_AUX)
        cursor_take(body, cursor_u64(body));
}

bool perf_sample_parse(struct perf_sample *sample, const struct attr *attr,
                       const struct cursor *record)
{
    struct cursor body;
    cursor_set(&body, record->at, record->left, record->swap);
    uint64_t fields = attr->sample_type;
    sample->id = fields & PERF_SAMPLE_IDENTIFIER ? cursor_u64(&body) : 0;
    sample->ip = fields & PERF_SAMPLE_IP ? cursor_u64(&body) : 0;
    sample->pid = fields & PERF_SAMPLE_TID ? (int32_t)cursor_u32(&body) : UNKNOWN;
    sample->tid = fields & PERF_SAMPLE_TID ? (int32_t)cursor_u32(&body) : UNKNOWN;
    sample->time = fields & PERF_SAMPLE_TIME ? cursor_u64(&body) : NO_TIME;
    skip_words(&body, fields & PERF_SAMPLE_ADDR);
    if (fields & PERF_SAMPLE_ID)
        sample->id = cursor_u64(&body);
    skip_words(&body, fields & PERF_SAMPLE_STREAM_ID);
    sample->cpu = UNKNOWN;
    if (fields & PERF_SAMPLE_CPU) {
        sample->cpu = (int32_t)cursor_u32(&body);
        cursor_u32(&body);
    }
    sample->period =
        fields & PERF_SAMPLE_PERIOD ? cursor_u64(&body) : (uint64_t)MAX(attr_fixed_period(attr), 1);
    sample->latency = 0;
    sample->counters.left = sample->callchain.left = sample->raw.left = 0;
    sample->branches.left = sample->regs.left = sample->stack.left = 0;
    if (fields & PERF_SAMPLE_READ)
        take_counters(sample, attr->read_format, &body);
    if (fields & PERF_SAMPLE_CALLCHAIN) {
        uint64_t count = cursor_u64(&body);
        const uint8_t *chain = cursor_take_array(&body, count, 8);
        cursor_set(&sample->callchain, chain, chain ? 8 * count : 0, body.swap);
    }
    if (fields & ~(uint64_t)PERF_SAMPLE_IDENTIFIER & -(uint64_t)PERF_SAMPLE_RAW)
        take_rare_fields(sample, attr, &body);
    cursor_set(&sample->annex, body.at, body.left, body.swap);
    return !body.overrun;
}

bool perf_sample_unwrap_wait(struct perf_sample *sample)
{
    struct cursor raw = sample->raw;
    sample->pid = (int32_t)cursor_u32(&raw);
    sample->tid = (int32_t)cursor_u32(&raw);
    sample->period = cursor_u64(&raw);
    sample->callchain = take_items(&raw, cursor_u64(&raw), 8);
    sample->ip = 0;
    return !raw.overrun;
}

bool perf_sample_next_counter(struct perf_sample *sample, const struct attr *attr,
                              struct counter_reading *reading)
{
    /* Without ids the counters cannot be told apart, and the sample counts by its period. */
    if (!sample->counters.left || !(attr->read_format & PERF_FORMAT_ID))
        return false;
    const uint8_t *entry = cursor_take(&sample->counters, sample->counter_size);
    if (!entry)
        return false;
    *reading = (struct counter_reading){
        .id = load_u64(entry + sample->counter_id_at, sample->counters.swap),
        .tid = attr->inherit ? (uint32_t)sample->tid : 0,
        .value = load_u64(entry, sample->counters.swap),
    };
    return true;
}
