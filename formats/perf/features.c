/* The feature sections that a profile has use for. */
#include "formats/perf/recording.h"

#include <inttypes.h>
#include <stdio.h>

static const char *take_string(struct cursor *content)
{
    struct cursor bytes = cursor_split(content, cursor_u32(content));
    const char *string = bytes.left ? cursor_string(&bytes) : "";
    content->overrun |= bytes.overrun;
    return string;
}

static void copy_string(struct cursor *content, char *field, size_t size)
{
    snprintf(field, size, "%s", take_string(content));
}

pconv_error *read_build_id(struct recording *recording, uint16_t misc, struct cursor *body)
{
    cursor_u32(body); /* pid */
    const uint8_t *bytes = cursor_take(body, BUILD_ID_MAX + 4);
    const char *path = cursor_string(body);
    unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (!bytes || body->overrun || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return NULL;
    size_t size = misc & MISC_BUILD_ID_SIZE ? bytes[BUILD_ID_MAX] : BUILD_ID_MAX;
    while (!(misc & MISC_BUILD_ID_SIZE) && size && !load_u32(bytes + size - 4, false))
        size -= 4;
    struct build_id id = build_id_from(bytes, size);
    if (!id.size)
        return NULL;
    return file_table_list_build_id(&builder_history(recording->builder)->files, path,
                                    mode == PERF_RECORD_MISC_KERNEL, &id);
}

static pconv_error *read_build_ids(struct recording *recording, struct cursor *content)
{
    while (content->left) {
        cursor_u32(content); /* type */
        uint16_t misc = cursor_u16(content), size = cursor_u16(content);
        struct cursor body = cursor_split(content, (uint64_t)size - RECORD_HEADER_SIZE);
        TRY(read_build_id(recording, misc, &body));
        if (body.overrun)
            cursor_fail(content);
        /* perf 6.12 wrote this many zeros after each entry. */
        static const uint8_t surplus[36];
        if (content->left >= sizeof surplus && memcmp(content->at, surplus, sizeof surplus) == 0)
            cursor_take(content, sizeof surplus);
    }
    return NULL;
}

static pconv_error *read_event_names(struct recording *recording, struct cursor *content)
{
    struct attrs *attrs = &recording->attrs;
    uint32_t events = cursor_u32(content), attr_size = cursor_u32(content);
    for (uint32_t i = 0; i < events && !content->overrun; i++) {
        cursor_take(content, attr_size);
        uint32_t id_count = cursor_u32(content);
        const char *name = take_string(content);
        const uint8_t *ids = cursor_take_array(content, id_count, 8);
        struct attr *attr = i < attrs->list.count ? &attrs->list.items[i] : NULL;
        if (ids && id_count)
            attr = attrs_find(attrs, load_u64(ids, content->swap));
        if (attr && !content->overrun)
            TRY(attr_set_name(attr, name));
    }
    return NULL;
}

/* If one member asks for the counters of branches, the samples of all have them. */
static void read_groups(struct attrs *attrs, struct cursor *content)
{
    size_t next = 0;
    for (uint32_t groups = cursor_u32(content); groups && !content->overrun; groups--) {
        take_string(content);
        size_t leader = cursor_u32(content), members = cursor_u32(content);
        size_t first = MAX(leader, next), end = MIN(leader + members, attrs->list.count);
        uint64_t asked = 0;
        for (size_t i = first; i < end; i++)
            asked |= attrs->list.items[i].branch_type & BRANCH_COUNTERS;
        for (next = first; next < end; next++)
            attrs->list.items[next].branch_type |= asked;
    }
}

static void read_clock(struct origin *origin, struct cursor *content)
{
    cursor_take(content, 8); /* version and clock id */
    uint64_t wall = cursor_u64(content), clock = cursor_u64(content);
    origin->has_wall_clock = !content->overrun;
    origin->wall_minus_clock = (int64_t)(wall - clock);
}

static pconv_error *read_tracepoints(struct recording *recording, struct cursor *content)
{
    pconv_error *error = tracepoints_read(&recording->tracepoints, content);
    VEC_EACH (attr, &recording->attrs.list)
        if (attr->kind.type == PERF_TYPE_TRACEPOINT)
            attr->tracepoint = tracepoints_find(&recording->tracepoints, attr->kind.config);
    return error;
}

bool feature_is_used(uint64_t feature)
{
    return feature == FEATURE_TRACING_DATA || feature == FEATURE_BUILD_ID ||
           feature == FEATURE_HOSTNAME || feature == FEATURE_OSRELEASE || feature == FEATURE_ARCH ||
           feature == FEATURE_EVENT_DESC || feature == FEATURE_GROUP_DESC ||
           feature == FEATURE_CLOCK_DATA || feature == FEATURE_CPU_COUNTS;
}

pconv_error *read_feature(struct recording *recording, uint64_t feature, struct cursor content,
                          uint64_t offset)
{
    struct origin *origin = builder_origin(recording->builder);
    if (feature == FEATURE_BUILD_ID)
        TRY(read_build_ids(recording, &content));
    else if (feature == FEATURE_TRACING_DATA)
        TRY(read_tracepoints(recording, &content));
    else if (feature == FEATURE_EVENT_DESC)
        TRY(read_event_names(recording, &content));
    else if (feature == FEATURE_GROUP_DESC)
        read_groups(&recording->attrs, &content);
    else if (feature == FEATURE_HOSTNAME)
        copy_string(&content, origin->hostname, sizeof origin->hostname);
    else if (feature == FEATURE_OSRELEASE)
        copy_string(&content, origin->release, sizeof origin->release);
    else if (feature == FEATURE_ARCH)
        copy_string(&content, origin->machine, sizeof origin->machine);
    else if (feature == FEATURE_CPU_COUNTS)
        origin->processors = cursor_u32(&content);
    else if (feature == FEATURE_CLOCK_DATA)
        read_clock(origin, &content);
    if (!content.overrun)
        return NULL;
    return feedback_damage(builder_feedback(recording->builder),
                           "%s: feature section %" PRIu64 " at byte %" PRIu64
                           " is damaged: a length in it overruns the section",
                           recording->input->name, feature, offset);
}
