/* The records that say what the samples mean: mappings, tasks, events and losses. */
#include "formats/perf/off_cpu.h"

#define KSYMBOL_UNREGISTER 1

static struct task_ids take_task(struct cursor *body)
{
    int32_t pid = (int32_t)cursor_u32(body);
    return (struct task_ids){pid, (int32_t)cursor_u32(body)};
}

static void take_file_identity(struct record *record, struct map_record *map)
{
    struct cursor *body = &record->body;
    /*
     * Another recorder of the same task can leave the flag set on a plain record, so check the
     * size.
     */
    uint32_t id_size = body->left >= 4 ? load_u32(body->at, HOST_IS_BIG_ENDIAN) : 0;
    if ((record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) && id_size && id_size <= BUILD_ID_MAX) {
        const uint8_t *bytes = cursor_take(body, 4 + BUILD_ID_MAX);
        if (bytes)
            map->build_id = build_id_from(bytes + 4, id_size);
    } else {
        uint32_t major = cursor_u32(body), minor = cursor_u32(body);
        map->device = (uint64_t)major << 32 | minor;
        map->inode = cursor_u64(body);
        map->generation = cursor_u64(body);
    }
    cursor_take(body, 8); /* protection and flags */
}

static pconv_error *read_mmap(struct recording *recording, struct record *record, uint64_t when)
{
    struct cursor *body = &record->body;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct map_record map = {.time = when, .in_kernel = mode == PERF_RECORD_MISC_KERNEL};
    map.pid = take_task(body).pid;
    map.start = cursor_u64(body);
    map.size = cursor_u64(body);
    map.offset = cursor_u64(body);
    if (record->type == PERF_RECORD_MMAP2)
        take_file_identity(record, &map);
    map.path = cursor_string(body);
    if (body->overrun || (record->misc & PERF_RECORD_MISC_MMAP_DATA) ||
        mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER)
        return NULL;
    return builder_map(recording->builder, &map);
}

static pconv_error *read_comm(struct recording *recording, struct record *record, uint64_t when)
{
    struct task_ids task = take_task(&record->body);
    const char *comm = cursor_string(&record->body);
    if (record->body.overrun)
        return NULL;
    return builder_rename(recording->builder, when, task, comm,
                          record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

static pconv_error *read_fork(struct recording *recording, struct record *record, uint64_t when)
{
    struct task_ids pids = take_task(&record->body), tids = take_task(&record->body);
    uint64_t time = cursor_u64(&record->body);
    if (record->body.overrun)
        return NULL;
    /* Before Linux 4.20 only the missing time marks the forks that perf makes up. */
    bool synthesized = (record->misc & PERF_RECORD_MISC_FORK_EXEC) || (!time && !when);
    struct task_ids child = {pids.pid, tids.pid}, parent = {pids.tid, tids.tid};
    return history_fork(builder_history(recording->builder), when, child, parent, synthesized);
}

static pconv_error *read_ksymbol(struct recording *recording, struct cursor *body, uint64_t when)
{
    struct map_record map = {.time = when, .pid = -1, .in_kernel = true};
    map.start = cursor_u64(body);
    map.size = cursor_u32(body);
    map.path = cursor_u16(body) == PERF_RECORD_KSYMBOL_TYPE_BPF ? "[bpf]" : "[kernel.generated]";
    uint16_t flags = cursor_u16(body);
    map.symbol = cursor_string(body);
    struct history *history = builder_history(recording->builder);
    if (body->overrun)
        return NULL;
    if (flags & KSYMBOL_UNREGISTER)
        return history_unmap_kernel(history, when, map.start, map.size);
    return history_map(history, &map);
}

static pconv_error *read_deferred_chain(struct recording *recording, struct cursor *body,
                                        int32_t tid)
{
    struct deferred_chain chain = {.cookie = cursor_u64(body), .tid = tid};
    uint64_t count = cursor_u64(body);
    const uint8_t *addresses = cursor_take_array(body, count, 8);
    if (body->overrun)
        return NULL;
    uint32_t at;
    TRY(pool_intern_bytes(&recording->chains, (const char *)addresses, count * 8,
                          &chain.addresses));
    return table_intern(&recording->deferred, &chain, &at);
}

static pconv_error *read_kernel_record(struct recording *recording, struct record *record)
{
    struct cursor *body = &record->body;
    struct trailer trailer = attrs_take_trailer(&recording->attrs, body);
    uint64_t when = recording_when(recording, record, trailer.time);
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return read_mmap(recording, record, when);
    case PERF_RECORD_COMM:
        return read_comm(recording, record, when);
    case PERF_RECORD_FORK:
        return read_fork(recording, record, when);
    case PERF_RECORD_KSYMBOL:
        return read_ksymbol(recording, body, when);
    case RECORD_CALLCHAIN_DEFERRED:
        return read_deferred_chain(recording, body, trailer.tid);
    case PERF_RECORD_EXIT:
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        body->overrun = false;
        return off_cpu_is_asked_for(recording) ? off_cpu_note_record(recording, record, trailer)
                                               : NULL;
    case PERF_RECORD_LOST:
        cursor_u64(body); /* id */
        recording->lost_records = saturating_add(recording->lost_records, cursor_u64(body));
        return NULL;
    case PERF_RECORD_LOST_SAMPLES:
        if (!(record->misc & MISC_FILTERED_BY_BPF))
            recording->lost_samples = saturating_add(recording->lost_samples, cursor_u64(body));
        return NULL;
    default:
        body->overrun = false;
        return NULL;
    }
}

static pconv_error *read_attr_record(struct recording *recording, struct cursor *body)
{
    uint32_t size = body->left >= 8 ? load_u32(body->at + 4, body->swap) : 0;
    struct cursor attr = cursor_split(body, MAX(size, PERF_ATTR_SIZE_VER0));
    return body->overrun ? NULL : attrs_add(&recording->attrs, attr, *body);
}

/* How pipes named their tracepoints before they had features. */
static pconv_error *read_event_type(struct recording *recording, struct cursor *body)
{
    uint64_t config = cursor_u64(body);
    const char *name = cursor_string(body);
    body->overrun = false;
    VEC_EACH (attr, &recording->attrs.list)
        if (attr->kind.type == PERF_TYPE_TRACEPOINT && attr->kind.config == config && !attr->name)
            return attr_set_name(attr, name);
    return NULL;
}

static pconv_error *read_event_update(struct recording *recording, struct cursor *body)
{
    uint64_t kind = cursor_u64(body);
    struct attr *attr = attrs_find(&recording->attrs, cursor_u64(body));
    return attr && kind == EVENT_UPDATE_NAME ? attr_set_name(attr, cursor_string(body)) : NULL;
}

static void read_time_conversion(struct tsc_scale *scale, struct cursor *body)
{
    struct tsc_scale read = {.shift = cursor_u64(body)};
    read.multiplier = cursor_u64(body);
    read.zero = cursor_u64(body);
    if (body->left) { /* the long form, from Linux 5.10 on */
        read.cycles = cursor_u64(body);
        read.mask = cursor_u64(body);
        cursor_u8(body); /* whether `zero` is given */
        read.mask = cursor_u8(body) ? read.mask : 0;
    }
    if (!body->overrun && read.shift < 64)
        *scale = read;
}

static pconv_error *read_tool_record(struct recording *recording, struct record *record)
{
    struct cursor *body = &record->body;
    switch (record->type) {
    case RECORD_ATTR:
        return read_attr_record(recording, body);
    case RECORD_EVENT_TYPE:
        return read_event_type(recording, body);
    case RECORD_EVENT_UPDATE:
        return read_event_update(recording, body);
    case RECORD_AUXTRACE:
        fault_note(&recording->traced, record);
        return NULL;
    case RECORD_TIME_CONV:
        read_time_conversion(&builder_origin(recording->builder)->tsc, body);
        return NULL;
    case RECORD_BUILD_ID:
        return read_build_id(recording, record->misc, body);
    case RECORD_FEATURE: {
        uint64_t feature = cursor_u64(body);
        /* An empty record marks the end of the features. Its number varies with perf's version. */
        return body->left ? read_feature(recording, feature, *body, record->offset) : NULL;
    }
    default:
        return NULL;
    }
}

pconv_error *read_sideband(struct recording *recording, struct record *record)
{
    if (record->type && record->type <= LAST_KERNEL_RECORD)
        TRY(read_kernel_record(recording, record));
    else if (record->type >= RECORD_ATTR && record->type <= LAST_TOOL_RECORD)
        TRY(read_tool_record(recording, record));
    else
        fault_note(&recording->unknown, record);
    if (record->body.overrun)
        fault_note(&recording->malformed, record);
    return NULL;
}
