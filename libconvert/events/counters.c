#include "events/attach.h"
#include "events/scale.h"
#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libconvert/counters.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The layout of what read() returns for a group, in 64-bit words. */
enum {
    READ_COUNT,
    READ_ENABLED,
    READ_RUNNING,
    READ_VALUES,
};

struct pconv_counters {
    struct attachment attachment;
    string_list missing, reasons;
    pconv_reading *zero; /* the totals at the last reset; the kernel's reset would keep the times */
    uint64_t *words;
};

static void release(pconv_counters **counters)
{
    pconv_counters_free(*counters);
}

void pconv_counters_free(pconv_counters *counters)
{
    if (!counters)
        return;
    attachment_deinit(&counters->attachment);
    string_list_deinit(&counters->missing);
    string_list_deinit(&counters->reasons);
    free(counters->zero);
    free(counters->words);
    free(counters);
}

static pconv_error *open_parsed(pconv_counters **counters, pconv_counters **opened)
{
    struct attachment *attachment = &(*counters)->attachment;
    VEC_EACH (event, &attachment->events)
        event->attr.read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    TRY_ALLOC((*counters)->zero = calloc(attachment->events.count + 1, sizeof(pconv_reading)));
    TRY_ALLOC((*counters)->words =
                  calloc(attachment->events.count + READ_VALUES, sizeof(uint64_t)));
    TRY(attachment_open(attachment));
    *opened = *counters;
    *counters = NULL;
    return NULL;
}

pconv_error *pconv_counters_open(const char *events, pconv_scope scope, int id,
                                 pconv_counters **opened)
{
    SCOPED(release) pconv_counters *counters = calloc(1, sizeof *counters);
    TRY_ALLOC(counters);
    counters->attachment = (struct attachment){scope, id};
    TRY(events_parse(events, &counters->attachment.events));
    return open_parsed(&counters, opened);
}

static pconv_error *add_if_there(pconv_counters *counters, const char *name)
{
    SCOPED(attachment_deinit)
    struct attachment trial = {counters->attachment.scope, counters->attachment.id};
    TRY(events_parse(name, &trial.events));
    pconv_error *refusal = attachment_open(&trial);
    if (!refusal)
        return events_parse(name, &counters->attachment.events);
    if (!attachment_lacks_event(&trial))
        return refusal;
    const char *message = pconv_error_get_message(refusal), *reason = strstr(message, ": ");
    pconv_error *error = string_list_add(&counters->reasons, reason ? reason + 2 : message);
    pconv_error_free(refusal);
    return error ? error : string_list_add(&counters->missing, name);
}

static pconv_error *add_sets(pconv_counters *counters, unsigned sets)
{
    static const struct {
        unsigned set;
        const char *names[12];
    } known[] = {
        {PCONV_COUNT_SOFTWARE,
         {"task-clock", "context-switches", "cpu-migrations", "page-faults", "major-faults"}},
        {PCONV_COUNT_HARDWARE,
         {"cycles", "instructions", "branches", "branch-misses", "cache-references",
          "cache-misses"}},
        {PCONV_COUNT_CACHES,
         {"L1-dcache-loads", "L1-dcache-load-misses", "L1-dcache-stores", "L1-icache-load-misses",
          "LLC-loads", "LLC-load-misses", "LLC-stores", "LLC-store-misses", "dTLB-loads",
          "dTLB-load-misses", "iTLB-load-misses"}},
    };
    if (!sets ||
        sets & ~(unsigned)(PCONV_COUNT_HARDWARE | PCONV_COUNT_SOFTWARE | PCONV_COUNT_CACHES))
        return error_new(PCONV_ERROR_USAGE, "there is no such set of counters");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        for (const char *const *name = known[i].names; (sets & known[i].set) && *name; name++)
            TRY(add_if_there(counters, *name));
    return NULL;
}

pconv_error *pconv_counters_open_sets(unsigned sets, pconv_scope scope, int id,
                                      pconv_counters **opened)
{
    SCOPED(release) pconv_counters *counters = calloc(1, sizeof *counters);
    TRY_ALLOC(counters);
    counters->attachment = (struct attachment){scope, id};
    TRY(add_sets(counters, sets));
    return open_parsed(&counters, opened);
}

pconv_error *pconv_counters_attach(const char *events, unsigned sets,
                                   const pconv_processes *processes, pconv_counters **opened)
{
    SCOPED(release) pconv_counters *counters = calloc(1, sizeof *counters);
    TRY_ALLOC(counters);
    TRY(attachment_aim(&counters->attachment, processes));
    TRY(events ? events_parse(events, &counters->attachment.events) : add_sets(counters, sets));
    return open_parsed(&counters, opened);
}

size_t pconv_counters_size(const pconv_counters *counters)
{
    return counters->attachment.events.count;
}

const char *pconv_counters_name(const pconv_counters *counters, size_t index)
{
    return index < pconv_counters_size(counters) ? counters->attachment.events.items[index].name
                                                 : NULL;
}

const char *pconv_counters_missing(const pconv_counters *counters, size_t index,
                                   const char **reason)
{
    if (index >= counters->missing.count)
        return NULL;
    if (reason)
        *reason = counters->reasons.items[index];
    return counters->missing.items[index];
}

const char *pconv_counters_warning(const pconv_counters *counters, size_t index)
{
    return feedback_warning_at(&counters->attachment.feedback, index);
}

pconv_error *pconv_counters_start(pconv_counters *counters)
{
    return attachment_switch(&counters->attachment, true);
}

pconv_error *pconv_counters_stop(pconv_counters *counters)
{
    return attachment_switch(&counters->attachment, false);
}

static pconv_error *add_group(pconv_counters *counters, const struct open_event *leader,
                              pconv_reading *sums)
{
    const uint64_t *words = counters->words;
    size_t room = pconv_counters_size(counters) - leader->event;
    ssize_t got;
    /* The read fails with ECHILD while a child's copy of the group is being created or
     * destroyed. */
    for (int attempt = 0;
         (got = read(leader->fd, counters->words, (READ_VALUES + room) * sizeof *words)) < 0;
         attempt++) {
        if (errno != ECHILD || attempt == 1000)
            return error_from_errno("%s: cannot read",
                                    pconv_counters_name(counters, leader->event));
        usleep(100);
    }
    /* A pinned event that got no hardware counter reads as end of file. */
    for (size_t i = 0; got && i < MIN(words[READ_COUNT], room); i++) {
        pconv_reading *sum = &sums[leader->event + i];
        sum->value += words[READ_VALUES + i];
        sum->time_enabled += words[READ_ENABLED];
        sum->time_running += words[READ_RUNNING];
    }
    return NULL;
}

static pconv_error *read_totals(pconv_counters *counters, pconv_reading *sums)
{
    for (size_t i = 0; i < pconv_counters_size(counters); i++)
        sums[i] = (pconv_reading){0};
    VEC_EACH (open, &counters->attachment.open)
        if (!counters->attachment.events.items[open->event].follows)
            TRY(add_group(counters, open, sums));
    return NULL;
}

pconv_error *pconv_counters_reset(pconv_counters *counters)
{
    return read_totals(counters, counters->zero);
}

pconv_error *pconv_counters_read(pconv_counters *counters, pconv_reading *readings)
{
    TRY(read_totals(counters, readings));
    for (size_t i = 0; i < pconv_counters_size(counters); i++) {
        pconv_reading *reading = &readings[i], zero = counters->zero[i];
        reading->value -= MIN(zero.value, reading->value);
        reading->time_enabled -= MIN(zero.time_enabled, reading->time_enabled);
        reading->time_running -= MIN(zero.time_running, reading->time_running);
        reading->scaled = scale_count(reading->value, reading->time_enabled, reading->time_running);
    }
    return NULL;
}

static pconv_error *count_call(pconv_counters *counters, void (*function)(void *), void *context,
                               pconv_reading *readings)
{
    TRY(pconv_counters_reset(counters));
    TRY(pconv_counters_start(counters));
    function(context);
    TRY(pconv_counters_stop(counters));
    return pconv_counters_read(counters, readings);
}

pconv_error *pconv_counters_measure(pconv_counters *counters, void (*function)(void *),
                                    void *context, int cpu, pconv_reading *readings)
{
    if (cpu < 0)
        return count_call(counters, function, context, readings);
    cpu_set_t before[8], only[COUNT_OF(before)] = {0};
    CPU_SET_S((size_t)cpu, sizeof only, only);
    if (sched_getaffinity(0, sizeof before, before) != 0 ||
        sched_setaffinity(0, sizeof only, only) != 0)
        return error_from_errno("cannot move to CPU %d", cpu);
    pconv_error *error = count_call(counters, function, context, readings);
    if (sched_setaffinity(0, sizeof before, before) != 0 && !error)
        error = error_from_errno("cannot leave CPU %d", cpu);
    return error;
}

pconv_error *pconv_counters_attach_bpf(pconv_counters *counters, size_t index, int program_fd)
{
    if (index >= pconv_counters_size(counters))
        return error_new(PCONV_ERROR_USAGE, "there is no counter %zu", index);
    const struct named_event *event = &counters->attachment.events.items[index];
    bool is_tracepoint = event->attr.type == PERF_TYPE_TRACEPOINT;
    if (!is_tracepoint && !event->attr.sample_period)
        return error_new(
            PCONV_ERROR_USAGE,
            "%s: a program runs at each sample, so the event needs /period=N/ or /freq=N/",
            event->name);
    VEC_EACH (open, &counters->attachment.open) {
        if (open->event == index && ioctl(open->fd, PERF_EVENT_IOC_SET_BPF, program_fd) != 0)
            return error_from_errno("%s: cannot attach a BPF program, which has to be of type %s",
                                    event->name, is_tracepoint ? "tracepoint" : "perf_event");
        if (open->event == index && is_tracepoint)
            break;
    }
    return NULL;
}

pconv_error *pconv_msr_read(int cpu, uint32_t number, uint64_t *value)
{
    char path[32];
    snprintf(path, sizeof path, "/dev/cpu/%d/msr", cpu);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_from_errno(
            "%s: cannot open (it takes an x86 processor, modprobe msr, and root)", path);
    errno = EIO;
    return pread(fd, value, sizeof *value, number) == sizeof *value
               ? NULL
               : error_from_errno("%s: cannot read register %#x", path, number);
}
