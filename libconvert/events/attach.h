/* Opening a list of events for a thread, a process or a CPU. */
#pragma once

#include "base/feedback.h"
#include "events/parse.h"

#include <libconvert/events.h>

struct open_event {
    int fd, cpu, pid;
    uint32_t event; /* an index into the attachment's events */
};

/* Which of a running process's descendants its events cover. */
enum family {
    FAMILY_FUTURE,
    FAMILY_WHOLE,
    FAMILY_NONE,
};

/* A zeroed one is closed. */
struct attachment {
    pconv_scope scope;
    int id;
    id_list named; /* for PCONV_SCOPE_PROCESS; if it is empty, `id` names the only one */
    enum family family;
    bool by_cpu; /* open each event once per CPU, as inherited events with a buffer require */
    int program; /* a BPF program to run before each sample, or 0 */
    event_list events;

    VEC(struct open_event) open; /* a group's members follow their leader */
    int refusal;                 /* the errno of a failure */
    struct feedback feedback;
};

MUST_CHECK pconv_error *attachment_aim(struct attachment *attachment,
                                       const pconv_processes *processes);

/* Opens the events, disabled. Features that the kernel refuses are cleared from their attrs. */
MUST_CHECK pconv_error *attachment_open(struct attachment *attachment);
void attachment_close(struct attachment *attachment);
void attachment_deinit(struct attachment *attachment);

MUST_CHECK pconv_error *attachment_switch(const struct attachment *attachment, bool is_on);

/* Whether the failure was that the machine has no such event, as opposed to forbidding it. */
bool attachment_lacks_event(const struct attachment *attachment);

/* For running.c. The threads are those of process attachment->id. */
MUST_CHECK pconv_error *attachment_open_threads(struct attachment *attachment, const id_list *tids);
void attachment_close_process(struct attachment *attachment, int pid);

/* running.c */
MUST_CHECK pconv_error *attachment_open_running(struct attachment *attachment);
/* Appends the processes that the open events cover by now. */
MUST_CHECK pconv_error *attachment_list_processes(const struct attachment *attachment,
                                                  id_list *pids);

/* refusal.c: why the kernel said no, and what to do. */
MUST_CHECK pconv_error *explain_refusal(const struct attachment *attachment,
                                        const struct named_event *event);
