/* The sections at the end of a perf.data that describe the machine and the events. */
#include "base/cursor.h"
#include "events/abi.h"
#include "io/file.h"
#include "record/bytes.h"
#include "record/perf_file.h"

#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

static void add_string(struct text *text, const char *string)
{
    add_u32(text, (uint32_t)padded_size(string));
    add_padded(text, string);
}

static void add_terminated(struct text *text, const char *string)
{
    text_add_bytes(text, string, strlen(string) + 1);
}

static void add_tracefs_file(struct text *text, const char *place, const char *name)
{
    AUTO_FREE struct text content = {0};
    const char *tracefs = system_tracefs();
    if (tracefs && system_read(&content, "%s/events/%s/%s", tracefs, place, name))
        text_add_char(&content, '\n');
    add_u64(text, content.size);
    text_add_bytes(text, content.data, content.size);
}

/* Each tracepoint is listed as a system of its own, which spares sorting them. */
static void add_tracing_data(const event_list *events, struct text *text)
{
    uint32_t count = 0;
    VEC_EACH (event, events)
        count += event->tracepoint != NULL;
    if (!count)
        return;
    add_terminated(text, TRACING_MAGIC "0.6");
    text_add_bytes(text, (uint8_t[]){HOST_IS_BIG_ENDIAN, sizeof(long)}, 2);
    add_u32(text, (uint32_t)sysconf(_SC_PAGESIZE));
    for (int i = 0; i < 2; i++) {
        add_terminated(text, i ? "header_event" : "header_page");
        add_tracefs_file(text, ".", i ? "header_event" : "header_page");
    }
    add_u32(text, 0); /* ftrace's own events */
    add_u32(text, count);
    VEC_EACH (event, events) {
        if (!event->tracepoint)
            continue;
        text_format(text, "%.*s%c", folder_length(event->tracepoint) - 1, event->tracepoint, '\0');
        add_u32(text, 1);
        add_tracefs_file(text, event->tracepoint, "format");
    }
    add_zeros(text, 4 + 4 + 8); /* no kallsyms, printk formats or command names */
}

static void add_event_names(const struct perf_file *file, struct text *text)
{
    const event_list *events = &file->attachment->events;
    add_u32(text, (uint32_t)events->count);
    add_u32(text, sizeof(struct perf_event_attr));
    for (size_t i = 0; i < events->count; i++) {
        perf_file_add_attr(&events->items[i], text);
        add_u32(text, perf_file_add_ids(file, i, NULL));
        add_string(text, events->items[i].name);
        perf_file_add_ids(file, i, text);
    }
}

static void add_time(struct text *text, int (*get)(clockid_t, struct timespec *), clockid_t clock)
{
    struct timespec time = {0};
    get(clock, &time);
    add_u64(text, (uint64_t)nanoseconds_of(time));
}

#define FEATURES (FEATURE_CLOCK_DATA + 1)

static void fill_sections(const struct perf_file *file, struct text sections[FEATURES])
{
    struct utsname names = {0};
    uname(&names);
    add_tracing_data(&file->attachment->events, &sections[FEATURE_TRACING_DATA]);
    build_list_add_section(&file->survey->builds, &sections[FEATURE_BUILD_ID]);
    add_string(&sections[FEATURE_HOSTNAME], names.nodename);
    add_string(&sections[FEATURE_OSRELEASE], names.release);
    add_string(&sections[FEATURE_ARCH], names.machine);
    add_u32(&sections[FEATURE_CPU_COUNTS], (uint32_t)sysconf(_SC_NPROCESSORS_CONF));
    add_u32(&sections[FEATURE_CPU_COUNTS], (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
    add_event_names(file, &sections[FEATURE_EVENT_DESC]);
    add_time(&sections[FEATURE_CLOCK_RESOLUTION], clock_getres, CLOCK_MONOTONIC);
    /* Its version, zstd, the level, the ratio, which perf only prints, and the buffer's size. */
    const uint32_t compression[] = {0, 1, 1, 0, UNPACKED_LIMIT};
    if (file->is_compressed)
        text_add_bytes(&sections[FEATURE_COMPRESSED], compression, sizeof compression);
    add_u32(&sections[FEATURE_CLOCK_DATA], 1); /* its version */
    add_u32(&sections[FEATURE_CLOCK_DATA], CLOCK_MONOTONIC);
    add_time(&sections[FEATURE_CLOCK_DATA], clock_gettime, CLOCK_REALTIME);
    add_time(&sections[FEATURE_CLOCK_DATA], clock_gettime, CLOCK_MONOTONIC);
}

pconv_error *perf_file_add_features(const struct perf_file *file, uint64_t offset,
                                    uint64_t enclosed_size, uint64_t *bits, struct text *text)
{
    struct text sections[FEATURES] = {{0}};
    fill_sections(file, sections);
    for (unsigned i = 0; i < FEATURES; i++)
        *bits |= (uint64_t)(sections[i].size > 0) << i;
    *bits |= (uint64_t)(enclosed_size > 0) << FEATURE_ENCLOSURES;
    offset += (uint64_t)__builtin_popcountll(*bits) * 16;
    for (unsigned i = 0; i < FEATURES; offset += sections[i++].size)
        if (sections[i].size)
            text_add_bytes(text, (uint64_t[]){offset, sections[i].size}, 16);
    if (enclosed_size)
        text_add_bytes(text, (uint64_t[]){offset, enclosed_size}, 16);
    for (unsigned i = 0; i < FEATURES; i++) {
        text_add_bytes(text, sections[i].data, sections[i].size);
        text->failed |= sections[i].failed;
        free(sections[i].data);
    }
    return text_error(text);
}
