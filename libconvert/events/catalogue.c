#include "events/catalogue.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>

/* Each list is indexed by the number that the kernel's ABI gives the event. */
static const char *const hardware_events[] = {
    "cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend",
    "stalled-cycles-backend",
    "ref-cycles",
};

static const char *const software_events[] = {
    "cpu-clock",        "task-clock",   "page-faults",  "context-switches",
    "cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
    "emulation-faults", "dummy",        "bpf-output",   "cgroup-switches",
};

static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};

/* By operation, then result. */
static const char *const cache_accesses[][2] = {
    {"loads", "load-misses"},
    {"stores", "store-misses"},
    {"prefetches", "prefetch-misses"},
};

static bool add_catalogued_name(const struct event_kind *kind, struct text *name)
{
    /* On hybrid processors the upper half selects the kind of core. */
    uint32_t config = (uint32_t)kind->config;
    uint32_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;
    if (kind->type == PERF_TYPE_HARDWARE && config < COUNT_OF(hardware_events))
        text_add(name, hardware_events[config]);
    else if (kind->type == PERF_TYPE_SOFTWARE && kind->config < COUNT_OF(software_events))
        text_add(name, software_events[config]);
    else if (kind->type == PERF_TYPE_HW_CACHE && cache < COUNT_OF(caches) &&
             operation < COUNT_OF(cache_accesses) && result < COUNT_OF(cache_accesses[0]))
        text_format(name, "%s-%s", caches[cache], cache_accesses[operation][result]);
    else
        return false;
    return true;
}

static void add_numeric_name(const struct event_kind *kind, struct text *name)
{
    uint32_t access = kind->breakpoint_type;
    if (kind->type == PERF_TYPE_RAW)
        text_format(name, "raw 0x%" PRIx64, kind->config);
    else if (kind->type == PERF_TYPE_TRACEPOINT)
        text_format(name, "tracepoint %" PRIu64, kind->config);
    else if (kind->type == PERF_TYPE_BREAKPOINT)
        text_format(name, "mem:0x%" PRIx64 ":%s%s%s", kind->breakpoint_address,
                    access & HW_BREAKPOINT_R ? "r" : "", access & HW_BREAKPOINT_W ? "w" : "",
                    access & HW_BREAKPOINT_X ? "x" : "");
    else
        text_format(name, "type %" PRIu32 " config 0x%" PRIx64, kind->type, kind->config);
}

/* Leaves out H and G unless guests alone are counted: perf's defaults for them have changed. */
static void add_modifiers(const struct event_kind *kind, struct text *name)
{
    bool restricted = kind->exclude_kernel || kind->exclude_user || kind->exclude_hv;
    bool guests_only = kind->exclude_host && !kind->exclude_guest;
    if (!restricted && !kind->precise_ip && !guests_only)
        return;
    text_add_char(name, ':');
    if (restricted)
        text_format(name, "%s%s%s", kind->exclude_kernel ? "" : "k", kind->exclude_user ? "" : "u",
                    kind->exclude_hv ? "" : "h");
    text_format(name, "%.*s%s", (int)kind->precise_ip, "ppp", guests_only ? "G" : "");
}

void event_kind_add_name(const struct event_kind *kind, struct text *name)
{
    if (!add_catalogued_name(kind, name))
        add_numeric_name(kind, name);
    add_modifiers(kind, name);
}

bool event_kind_is_cpu_time(const struct event_kind *kind)
{
    return kind->type == PERF_TYPE_SOFTWARE &&
           (kind->config == PERF_COUNT_SW_CPU_CLOCK || kind->config == PERF_COUNT_SW_TASK_CLOCK);
}

bool event_kind_is_dummy(const struct event_kind *kind)
{
    return kind->type == PERF_TYPE_SOFTWARE && kind->config == PERF_COUNT_SW_DUMMY;
}

bool catalogue_event_at(size_t index, struct event_kind *kind, struct text *name)
{
    const size_t accesses = COUNT_OF(cache_accesses) * COUNT_OF(cache_accesses[0]);
    size_t software = index - COUNT_OF(hardware_events),
           cache = software - COUNT_OF(software_events);
    if (index < COUNT_OF(hardware_events))
        *kind = (struct event_kind){PERF_TYPE_HARDWARE, index};
    else if (software < COUNT_OF(software_events))
        *kind = (struct event_kind){PERF_TYPE_SOFTWARE, software};
    else
        *kind = (struct event_kind){PERF_TYPE_HW_CACHE,
                                    cache / accesses | cache % accesses / 2 << 8 | cache % 2 << 16};
    return add_catalogued_name(kind, name);
}

/* Other spellings of a name or of its first words, each with the catalogue's own. */
static const char *const other_spellings[][2] = {
    {"cpu-cycles", "cycles"},
    {"branch-instructions", "branches"},
    {"idle-cycles-frontend", "stalled-cycles-frontend"},
    {"idle-cycles-backend", "stalled-cycles-backend"},
    {"faults", "page-faults"},
    {"cs", "context-switches"},
    {"migrations", "cpu-migrations"},
    {"l1d", "L1-dcache"},
    {"l1-d", "L1-dcache"},
    {"l1i", "L1-icache"},
    {"l1-i", "L1-icache"},
    {"d-tlb", "dTLB"},
    {"i-tlb", "iTLB"},
    {"bpu", "branch"},
};

bool catalogue_find(const char *name, struct event_kind *kind)
{
    size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;
    if (digits && digits <= 16 && !name[1 + digits]) {
        *kind = (struct event_kind){PERF_TYPE_RAW, strtoull(name + 1, NULL, 16)};
        return true;
    }
    AUTO_FREE struct text usual = {0}, known = {0};
    for (size_t i = 0; i < COUNT_OF(other_spellings) && !usual.size; i++) {
        size_t length = strlen(other_spellings[i][0]);
        if (strncasecmp(name, other_spellings[i][0], length) == 0 && strchr("-", name[length]))
            text_format(&usual, "%s%s", other_spellings[i][1], name + length);
    }
    for (size_t i = 0; catalogue_event_at(i, kind, &known); i++, known.size = 0)
        if (strcasecmp(text_string(&known), usual.size ? text_string(&usual) : name) == 0)
            return true;
    return false;
}
