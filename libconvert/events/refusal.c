#include "events/attach.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel checks the flags first, so any error but EINVAL here comes from a seccomp filter. */
static bool is_filtered(void)
{
    AUTO_FREE struct text status = {0};
    return syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 && errno != EINVAL &&
           system_read(&status, "/proc/thread-self/status") && strstr(status.data, "Seccomp:\t2");
}

static void explain_denial(const struct attachment *attachment, const struct named_event *event,
                           struct text *cause)
{
    long paranoia = system_setting("perf_event_paranoid", 2);
    long needed = attachment->scope == PCONV_SCOPE_CPU                                  ? 0
                  : !event->attr.exclude_kernel && (event->has_own_sides || event->pmu) ? 1
                                                                                        : 2;
    if (attachment->scope != PCONV_SCOPE_CPU && kill(attachment->id, 0) != 0 && errno == EPERM)
        text_format(cause,
                    "process %d belongs to another user; run as that user, or with CAP_PERFMON",
                    attachment->id);
    else if (paranoia > needed)
        text_format(
            cause,
            "kernel.perf_event_paranoid is %ld; it takes CAP_PERFMON, or as root: sysctl kernel.perf_event_paranoid=%ld",
            paranoia, needed);
    else
        text_format(
            cause,
            "permission is denied, with kernel.perf_event_paranoid at %ld; it may take CAP_PERFMON, or a lower value",
            paranoia);
}

static void explain_lack(const struct attachment *attachment, const struct named_event *event,
                         struct text *cause)
{
    uint32_t type = event->attr.type;
    SCOPED(string_list_deinit) string_list cores = {0};
    AUTO_FREE struct text mask = {0};
    pconv_error_free(system_glob(&cores, PMU_FOLDER "cpu*", system_sysfs()));
    pconv_error_free(system_glob(&cores, PMU_FOLDER "*/cpus", system_sysfs()));
    if (!cores.count &&
        (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW))
        text_add(
            cause,
            "this machine has no hardware counters (no PMU), as is usual in a virtual one; software events such as cpu-clock work");
    else if (attachment->scope != PCONV_SCOPE_CPU && event->pmu &&
             system_read(&mask, PMU_FOLDER "%s/cpumask", system_sysfs(), event->pmu))
        text_add(cause, "its PMU counts for a whole CPU, and not for a process");
    else if (attachment->scope == PCONV_SCOPE_CPU &&
             attachment->id >= sysconf(_SC_NPROCESSORS_CONF))
        text_format(cause, "there is no CPU %d", attachment->id);
    else if (event->attr.inherit_thread && attachment->refusal == EINVAL)
        text_add(
            cause,
            "this machine cannot watch it, or its kernel is older than 5.13 and cannot leave out children");
    else
        text_format(cause, "this machine cannot %s it%s%s; see prec --list",
                    event->attr.sample_period ? "sample" : "count",
                    event->attr.precise_ip ? " that precisely" : "",
                    event->follows ? " in this group" : "");
}

pconv_error *explain_refusal(const struct attachment *attachment, const struct named_event *event)
{
    AUTO_FREE struct text cause = {0};
    int refusal = attachment->refusal;
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    if (is_filtered())
        text_add(
            &cause,
            "a seccomp filter forbids perf_event_open, as containers' defaults do; with Docker, add --cap-add PERFMON or --cap-add SYS_ADMIN");
    else if (refusal == EACCES || refusal == EPERM)
        explain_denial(attachment, event, &cause);
    else if (attachment_lacks_event(attachment))
        explain_lack(attachment, event, &cause);
    else if (refusal == ENOSYS)
        text_add(&cause,
                 "this kernel, or the sandbox that stands in for it, has no perf_event_open");
    else if (refusal == EMFILE)
        text_format(
            &cause,
            "each event takes a descriptor for each thread%s, and only %ju may be open; raise ulimit -Hn",
            attachment->by_cpu ? " on each CPU" : "", (uintmax_t)files.rlim_cur);
    errno = refusal;
    return cause.size ? error_new(PCONV_ERROR_SYSTEM, "%s: %s", event->name, text_string(&cause))
                      : error_from_errno("%s: cannot open", event->name);
}
