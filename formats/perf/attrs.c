#include "formats/perf/attrs.h"
#include "model/profile.h"

#define NANOSECONDS 1000000000

/* Big-endian compilers fill bit fields from the top. */
static unsigned flag_field(uint64_t flags, bool big_endian, unsigned bit, unsigned width)
{
    return (unsigned)(flags >> (big_endian ? 64 - bit - width : bit)) & ((1U << width) - 1);
}

static void read_flags(struct attr *attr, uint64_t flags, bool big_endian)
{
    attr->inherit = flag_field(flags, big_endian, ATTR_INHERIT, 1);
    attr->by_frequency = flag_field(flags, big_endian, ATTR_FREQ, 1);
    attr->sample_id_all = flag_field(flags, big_endian, ATTR_SAMPLE_ID_ALL, 1);
    attr->omits_user_chain = flag_field(flags, big_endian, ATTR_EXCLUDE_CALLCHAIN_USER, 1);
    attr->has_clock = flag_field(flags, big_endian, ATTR_USE_CLOCKID, 1);
    attr->backward = flag_field(flags, big_endian, ATTR_WRITE_BACKWARD, 1);
    attr->kind.exclude_user = flag_field(flags, big_endian, ATTR_EXCLUDE_USER, 1);
    attr->kind.exclude_kernel = flag_field(flags, big_endian, ATTR_EXCLUDE_KERNEL, 1);
    attr->kind.exclude_hv = flag_field(flags, big_endian, ATTR_EXCLUDE_HV, 1);
    attr->kind.exclude_host = flag_field(flags, big_endian, ATTR_EXCLUDE_HOST, 1);
    attr->kind.exclude_guest = flag_field(flags, big_endian, ATTR_EXCLUDE_GUEST, 1);
    attr->kind.precise_ip = flag_field(flags, big_endian, ATTR_PRECISE_IP, 2);
}

/* Fields that an older attr lacks read as zero, which is their default. */
static struct attr read_attr(struct cursor bytes)
{
    struct attr attr = {.event = NO_ID};
    attr.kind.type = cursor_u32(&bytes);
    cursor_u32(&bytes); /* size */
    attr.kind.config = cursor_u64(&bytes);
    attr.period = cursor_u64(&bytes);
    attr.sample_type = cursor_u64(&bytes);
    attr.read_format = cursor_u64(&bytes);
    read_flags(&attr, cursor_u64(&bytes), bytes.swap != HOST_IS_BIG_ENDIAN);
    cursor_u32(&bytes); /* wakeup_events */
    attr.kind.breakpoint_type = cursor_u32(&bytes);
    attr.kind.breakpoint_address = cursor_u64(&bytes);
    cursor_u64(&bytes); /* config2 */
    attr.branch_type = cursor_u64(&bytes);
    attr.user_regs = cursor_u64(&bytes);
    attr.stack_copy_size = cursor_u32(&bytes);
    attr.clock = (int32_t)cursor_u32(&bytes);
    attr.intr_regs = cursor_u64(&bytes);
    cursor_u32(&bytes); /* aux_watermark */
    attr.most_frames = cursor_u16(&bytes);
    if (!attr.most_frames)
        attr.most_frames = PERF_MAX_STACK_DEPTH;
    return attr;
}

static int count_fields(uint64_t sample_type, uint64_t among)
{
    return __builtin_popcountll(sample_type & among);
}

/* perf sees to it that all of a recording's events keep their id in the same place. */
static void place_ids(struct attrs *attrs, uint64_t fields)
{
    attrs->sample_id_at = attrs->trailer_id_at = -1;
    if (fields & PERF_SAMPLE_IDENTIFIER) {
        attrs->sample_id_at = 0;
        attrs->trailer_id_at = 1;
    } else if (fields & PERF_SAMPLE_ID) {
        attrs->sample_id_at = count_fields(fields, PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                                                       PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
        attrs->trailer_id_at = 1 + count_fields(fields, PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
    }
}

pconv_error *attrs_add(struct attrs *attrs, struct cursor bytes, struct cursor ids)
{
    TRY(profile_check_event_count(attrs->list.count + 1));
    struct attr attr = read_attr(bytes);
    attr.time_at = attr.sample_type & PERF_SAMPLE_TIME
                       ? 8 * count_fields(attr.sample_type,
                                          PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
                       : -1;
    bool first = !attrs->list.count;
    if (first)
        place_ids(attrs, attr.sample_type);
    attrs->all_timed =
        (first || attrs->all_timed) && attr.sample_id_all && (attr.sample_type & PERF_SAMPLE_TIME);
    TRY(vec_push(&attrs->list, attr));
    while (ids.left >= 8) {
        struct attr_id entry = {cursor_u64(&ids), (uint32_t)attrs->list.count - 1};
        uint32_t at;
        TRY(table_intern(&attrs->ids, &entry, &at));
    }
    return NULL;
}

void attrs_deinit(struct attrs *attrs)
{
    VEC_EACH (attr, &attrs->list)
        free(attr->name);
    free(attrs->list.items);
    table_deinit(&attrs->ids);
}

pconv_error *attr_set_name(struct attr *attr, const char *name)
{
    if (!*name)
        return NULL;
    free(attr->name);
    TRY_ALLOC(attr->name = strdup(name));
    return NULL;
}

int64_t attr_fixed_period(const struct attr *attr)
{
    if (!attr->by_frequency)
        return (int64_t)MIN(attr->period, INT64_MAX);
    bool is_clock = event_kind_is_cpu_time(&attr->kind) && attr->period;
    return is_clock ? (int64_t)(NANOSECONDS / attr->period) : 0;
}

struct attr *attrs_find(const struct attrs *attrs, uint64_t id)
{
    if (!id || attrs->list.count <= 1)
        return attrs->list.items;
    uint32_t at = table_find(&attrs->ids, &id);
    return at == NO_ID ? NULL : &attrs->list.items[attrs->ids.items[at].attr];
}

static const struct attr *attr_of_trailer(const struct attrs *attrs, const struct cursor *body)
{
    size_t back = 8 * (size_t)attrs->trailer_id_at;
    const struct attr *attr = NULL;
    if (attrs->list.count > 1 && attrs->trailer_id_at > 0 && body->left >= back &&
        attrs->list.items[0].sample_id_all)
        attr = attrs_find(attrs, load_u64(body->at + body->left - back, body->swap));
    return attr ? attr : attrs->list.items;
}

struct trailer attrs_take_trailer(const struct attrs *attrs, struct cursor *body)
{
    struct trailer trailer = {-1, -1, -1, 0};
    const struct attr *attr = attr_of_trailer(attrs, body);
    if (!attr || !attr->sample_id_all)
        return trailer;
    uint64_t fields = attr->sample_type;
    size_t size = 8 * (size_t)count_fields(fields, PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                                                       PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                                                       PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    if (size > body->left) {
        cursor_fail(body);
        return trailer;
    }
    body->left -= size;
    struct cursor tail = cursor_over(body->at + body->left, size, body->swap);
    if (fields & PERF_SAMPLE_TID) {
        trailer.pid = (int32_t)cursor_u32(&tail);
        trailer.tid = (int32_t)cursor_u32(&tail);
    }
    if (fields & PERF_SAMPLE_TIME)
        trailer.time = cursor_u64(&tail);
    cursor_take(&tail, 8 * (size_t)count_fields(fields, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    if (fields & PERF_SAMPLE_CPU)
        trailer.cpu = (int32_t)cursor_u32(&tail);
    return trailer;
}
