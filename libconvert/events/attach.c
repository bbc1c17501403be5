#include "events/attach.h"

#include "base/sized_struct.h"
#include "base/table.h"
#include "events/abi.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Clears the least important feature that an older kernel may refuse. False if none is left. */
static bool drop_optional_feature(struct perf_event_attr *attr)
{
    if (attr->exclude_guest)
        attr->exclude_guest = 0;
    else if (attr->read_format & READ_FORMAT_LOST)
        attr->read_format &= ~(uint64_t)READ_FORMAT_LOST;
    else if (attr->build_id)
        attr->build_id = 0;
    else if (attr->ksymbol)
        attr->ksymbol = 0;
    else
        return false;
    return true;
}

static pconv_error *note_user_only(struct attachment *attachment, struct named_event *event)
{
    struct text name = {0};
    const char *colon = strrchr(event->name, ':');
    bool has_modifiers = strchr(event->name, '/') ||
                         (colon && (!event->tracepoint || colon != strchr(event->name, ':')));
    text_format(&name, "%s%su", event->name, has_modifiers ? "" : ":");
    free(event->name);
    event->name = name.data;
    TRY(text_error(&name));
    return feedback_warn(
        &attachment->feedback,
        "user space only, since kernel.perf_event_paranoid is %ld; the kernel's side and context switches need 1 or less, or CAP_PERFMON",
        system_setting("perf_event_paranoid", 2));
}

/* Retries with less if the kernel refuses. Sets *fd to -1 if the thread has ended. */
static pconv_error *open_one(struct attachment *attachment, struct named_event *event, int tid,
                             int cpu, int leader, int *fd)
{
    struct perf_event_attr attr = event->attr;
    int forbidden = 0;
    while ((*fd = (int)syscall(SYS_perf_event_open, &attr, tid, cpu, leader,
                               PERF_FLAG_FD_CLOEXEC)) < 0) {
        int cause = errno;
        if (cause == ESRCH)
            return NULL;
        if ((cause == EACCES || cause == EPERM) && !event->has_own_sides && !attr.exclude_kernel) {
            attr.exclude_kernel = attr.exclude_hv = attr.exclude_callchain_kernel = 1;
            forbidden = cause;
        } else if ((cause != EINVAL && cause != EOPNOTSUPP) || !drop_optional_feature(&attr)) {
            /* Some PMUs cannot exclude the kernel, and then the first refusal is the real cause. */
            attachment->refusal = forbidden && cause == EINVAL && event->pmu ? forbidden : cause;
            return explain_refusal(attachment, event);
        }
    }
    event->attr = attr;
    /* At once, since only later children inherit it. A tracepoint refuses this kind of program. */
    if (attachment->program)
        ioctl(*fd, PERF_EVENT_IOC_SET_BPF, attachment->program);
    TRY(vec_push(&attachment->open,
                 (struct open_event){*fd, cpu, attachment->id,
                                     (uint32_t)(event - attachment->events.items)}));
    return forbidden ? note_user_only(attachment, event) : NULL;
}

static void close_from(struct attachment *attachment, size_t first)
{
    for (; attachment->open.count > first; attachment->open.count--)
        close(vec_last(&attachment->open)->fd);
}

static pconv_error *open_group(struct attachment *attachment, size_t first, size_t end, int tid,
                               int cpu)
{
    size_t before = attachment->open.count;
    TRY(vec_reserve(&attachment->open, end - first));
    for (size_t i = first; i < end; i++) {
        int fd, leader = i == first ? -1 : attachment->open.items[before].fd;
        TRY(open_one(attachment, &attachment->events.items[i], tid, cpu, leader, &fd));
        if (fd < 0) {
            close_from(attachment, before);
            break;
        }
    }
    return NULL;
}

pconv_error *attachment_open_threads(struct attachment *attachment, const id_list *tids)
{
    const event_list *events = &attachment->events;
    for (size_t first = 0, end; first < events->count; first = end) {
        const char *pmu = events->items[first].pmu;
        for (end = first + 1; end < events->count && events->items[end].follows; end++)
            pmu = pmu ? pmu : events->items[end].pmu;
        AUTO_FREE id_list cpus = {0};
        TRY(attachment->by_cpu
                ? system_cpus(pmu, &cpus)
                : vec_push(&cpus, attachment->scope == PCONV_SCOPE_CPU ? attachment->id : -1));
        VEC_EACH (tid, tids)
            VEC_EACH (cpu, &cpus)
                TRY(open_group(attachment, first, end, *tid, *cpu));
    }
    return NULL;
}

void attachment_close_process(struct attachment *attachment, int pid)
{
    size_t kept = 0;
    VEC_EACH (open, &attachment->open) {
        if (open->pid == pid)
            close(open->fd);
        else
            attachment->open.items[kept++] = *open;
    }
    attachment->open.count = kept;
}

pconv_error *attachment_aim(struct attachment *attachment, const pconv_processes *given)
{
    pconv_processes processes = {0};
    TRY(given ? sized_copy(&processes, sizeof processes, given,
                           KEY_THROUGH(pconv_processes, without_children), "pconv_processes")
              : NULL);
    if (!processes.pids || !processes.count)
        return error_new(PCONV_ERROR_USAGE, "the list of processes is empty");
    attachment->scope = PCONV_SCOPE_PROCESS;
    attachment->id = *processes.pids;
    attachment->family = processes.without_children ? FAMILY_NONE : FAMILY_WHOLE;
    return vec_append(&attachment->named, processes.pids, processes.count);
}

pconv_error *attachment_open(struct attachment *attachment)
{
    pconv_scope scope = attachment->scope;
    if (scope < PCONV_SCOPE_THREAD || scope > PCONV_SCOPE_CPU || attachment->id < 0)
        return error_new(PCONV_ERROR_USAGE, "the scope is unknown, or its id is negative");
    if (!attachment->id && scope != PCONV_SCOPE_CPU)
        attachment->id = scope == PCONV_SCOPE_PROCESS ? getpid() : gettid();
    VEC_EACH (event, &attachment->events) {
        event->attr.disabled = !event->follows;
        event->attr.enable_on_exec = scope == PCONV_SCOPE_COMMAND && !event->follows;
        event->attr.inherit = scope == PCONV_SCOPE_COMMAND || scope == PCONV_SCOPE_PROCESS;
        event->attr.inherit_thread = attachment->family == FAMILY_NONE;
    }
    attachment->refusal = 0;
    if (scope == PCONV_SCOPE_PROCESS) {
        TRY(attachment->named.count ? NULL : vec_push(&attachment->named, attachment->id));
        TRY(attachment_open_running(attachment));
    } else {
        int tid = scope == PCONV_SCOPE_CPU ? -1 : attachment->id;
        TRY(attachment_open_threads(attachment, &(id_list){&tid, 1}));
    }
    if (attachment->events.count && !attachment->open.count)
        return error_new(PCONV_ERROR_SYSTEM, "there is no %s %d",
                         scope == PCONV_SCOPE_THREAD ? "thread" : "process", attachment->id);
    return NULL;
}

void attachment_close(struct attachment *attachment)
{
    close_from(attachment, 0);
}

void attachment_deinit(struct attachment *attachment)
{
    attachment_close(attachment);
    event_list_deinit(&attachment->events);
    free(attachment->open.items);
    free(attachment->named.items);
    feedback_deinit(&attachment->feedback);
}

pconv_error *attachment_switch(const struct attachment *attachment, bool is_on)
{
    VEC_EACH (open, &attachment->open) {
        const struct named_event *event = &attachment->events.items[open->event];
        if (!event->follows &&
            ioctl(open->fd, is_on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) != 0)
            return error_from_errno("%s: cannot %s", event->name, is_on ? "start" : "stop");
    }
    return NULL;
}

bool attachment_lacks_event(const struct attachment *attachment)
{
    int cause = attachment->refusal;
    return cause == ENOENT || cause == ENODEV || cause == ENXIO || cause == EOPNOTSUPP ||
           cause == EINVAL;
}
