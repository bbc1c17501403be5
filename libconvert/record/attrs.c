#include "record/attrs.h"

#include "events/abi.h"

#include <inttypes.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

/* Not a round number, so as not to keep step with the program's timers. */
#define DEFAULT_FREQUENCY 999
#define LARGEST_STACK_COPY 65528
#define SWITCH_EVENT "context-switches/period=1,name=context-switches/"

#define MEBIBYTE (UINT64_C(1) << 20)

uint64_t sampling_buffer_size(const pconv_sampling *sampling)
{
    if (sampling->buffer_bytes)
        return sampling->buffer_bytes;
    /* Any user may lock half a mebibyte for each CPU. */
    if (!sampling_thins_stacks(sampling))
        return sampling->stack_bytes || sampling->off_cpu ? 4 * MEBIBYTE : MEBIBYTE / 2;
    /* Tracepoints, and events with a period of their own, can come in bursts of any rate. */
    bool may_burst = sampling->off_cpu || sampling->period ||
                     (sampling->events && strpbrk(sampling->events, ":/"));
    uint64_t size = (may_burst ? 32 : 8) * MEBIBYTE, in_all = (may_burst ? 256 : 128) * MEBIBYTE;
    while (size > MEBIBYTE && size * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) > in_all)
        size /= 2;
    return size;
}

/* As much as lets a buffer hold an eighth of a second of samples, and 64 of them at the least. */
static uint32_t automatic_copy_size(const struct perf_event_attr *attr, uint64_t buffer_size)
{
    const uint64_t unknown_rate = 32000, smallest = 1024;
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
                                                         attr->config == PERF_COUNT_SW_TASK_CLOCK);
    uint64_t rate = attr->freq ? attr->sample_freq
                    : is_clock ? 1000000000 / attr->sample_period
                               : unknown_rate;
    uint64_t size = buffer_size / MAX(rate / 8, 64);
    return (uint32_t)MAX(MIN(size, LARGEST_STACK_COPY), smallest) & ~7U;
}

static pconv_error *set_rate(const pconv_sampling *sampling, struct perf_event_attr *attr,
                             struct feedback *feedback)
{
    bool is_every_hit = attr->type == PERF_TYPE_TRACEPOINT && !sampling->frequency;
    if (!attr->sample_period) {
        attr->freq = !sampling->period && !is_every_hit;
        attr->sample_period = sampling->period      ? sampling->period
                              : is_every_hit        ? 1
                              : sampling->frequency ? sampling->frequency
                                                    : DEFAULT_FREQUENCY;
    }
    uint64_t most = (uint64_t)system_setting("perf_event_max_sample_rate", LONG_MAX);
    if (!attr->freq || attr->sample_freq <= most)
        return NULL;
    attr->sample_freq = most;
    return feedback_warn(
        feedback,
        "sampling %" PRIu64
        " times a second, which is all that kernel.perf_event_max_sample_rate allows",
        most);
}

static void set_stacks(const pconv_sampling *sampling, uint64_t buffer_size,
                       struct perf_event_attr *attr)
{
    if (sampling->call_graph == PCONV_CALL_GRAPH_NONE)
        return;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->sample_stack_user = sampling_thins_stacks(sampling)
                                  ? automatic_copy_size(attr, buffer_size)
                                  : (uint32_t)(sampling->stack_bytes + 7) & ~7U;
    attr->sample_regs_user = attr->sample_stack_user ? UNWINDING_REGISTERS : LINK_REGISTER;
    attr->exclude_callchain_user = sampling->stack_bytes != 0;
    if (attr->sample_stack_user)
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
    if (attr->sample_regs_user)
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
}

static void set_content(uint64_t buffer_size, struct perf_event_attr *attr)
{
    attr->sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                        PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    /*
     * If samples include their period, a software event ignores a fixed period and samples every
     * hit. If they do not, a tracepoint whose hit has a weight, such as sched_stat_runtime, repeats
     * the sample that many times.
     */
    if (attr->freq || (attr->type == PERF_TYPE_TRACEPOINT && attr->sample_period == 1))
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    if (attr->type == PERF_TYPE_TRACEPOINT)
        attr->sample_type |= PERF_SAMPLE_RAW;
    /* Recent kernels require the right to profile the kernel unless its frames are excluded too. */
    attr->exclude_callchain_kernel = attr->exclude_kernel;
    attr->read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | READ_FORMAT_LOST;
    attr->watermark = 1;
    attr->wakeup_watermark = (uint32_t)MIN(buffer_size / 4, 2 * MEBIBYTE);
    attr->sample_id_all = attr->use_clockid = 1;
    attr->clockid = CLOCK_MONOTONIC; /* as jitdumps have it */
}

/* One event also reports mappings, names and forks. It has to be open on every CPU. */
static pconv_error *add_tracking(const pconv_sampling *sampling, event_list *events)
{
    bool needs_own = events->items->pmu != NULL;
    if (needs_own)
        TRY(events_parse("dummy/period=1,name=dummy:u/u", events));
    struct perf_event_attr *attr = needs_own ? &vec_last(events)->attr : &events->items->attr;
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = 1;
    attr->build_id = attr->ksymbol = 1;
    /* perf's unwinder finds call-frame information through the mappings of data. */
    attr->mmap_data = sampling->stack_bytes != 0;
    attr->context_switch = sampling->off_cpu != 0;
    return NULL;
}

/* Each wait needs its sample, whatever the rate of the other events. */
static pconv_error *add_switches(event_list *events)
{
    VEC_EACH (event, events) {
        if (!event->tracepoint || !same_text(event->tracepoint, "sched/sched_switch") ||
            event->attr.freq || event->attr.sample_period > 1)
            continue;
        event->attr.sample_period = 1;
        return NULL;
    }
    return events_parse(SWITCH_EVENT, events);
}

static pconv_error *open_named(const pconv_sampling *sampling, const char *names,
                               uint64_t buffer_size, struct attachment *attachment)
{
    attachment_close(attachment);
    event_list_cut(&attachment->events, 0);
    TRY(events_parse(names, &attachment->events));
    if (sampling->off_cpu)
        TRY(add_switches(&attachment->events));
    TRY(add_tracking(sampling, &attachment->events));
    VEC_EACH (event, &attachment->events) {
        TRY(set_rate(sampling, &event->attr, &attachment->feedback));
        set_content(buffer_size, &event->attr);
        set_stacks(sampling, buffer_size, &event->attr);
    }
    return attachment_open(attachment);
}

pconv_error *sampling_open(const pconv_sampling *sampling, uint64_t buffer_size,
                           struct attachment *attachment)
{
    if (attachment->scope == PCONV_SCOPE_CPU)
        return error_new(PCONV_ERROR_USAGE, "a recorder follows a thread or a process, not a CPU");
    if (sampling->frequency && sampling->period)
        return error_new(PCONV_ERROR_USAGE, "give a frequency or a period, not both");
    if (sampling->call_graph > PCONV_CALL_GRAPH_NONE)
        return error_new(PCONV_ERROR_USAGE, "there is no such kind of call graph");
    if (sampling->stack_bytes > LARGEST_STACK_COPY)
        return error_new(PCONV_ERROR_USAGE, "the kernel copies at most %d bytes of a stack",
                         LARGEST_STACK_COPY);
    if (sampling->stack_bytes && !UNWINDING_REGISTERS)
        return error_new(PCONV_ERROR_USAGE,
                         "copies of stacks are unwound only on x86-64 and AArch64");
    attachment->by_cpu = true;
    pconv_error *error = open_named(sampling, sampling->events ? sampling->events : "cycles",
                                    buffer_size, attachment);
    if (!error || sampling->events || !attachment_lacks_event(attachment))
        return error;
    pconv_error_free(error);
    return open_named(sampling, "cpu-clock", buffer_size, attachment);
}
