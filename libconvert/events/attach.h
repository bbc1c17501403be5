/* Opening a list of events for a thread, a process or a CPU. */
#pragma once

#include "base/feedback.h"
#include "events/parse.h"

#include <libconvert/events.h>

struct open_event {
    int fd, cpu;
    uint32_t event; /* an index into the attachment's events */
};

/* A zeroed one is closed. */
struct attachment {
    pconv_scope scope;
    int id;
    bool by_cpu; /* open each event once per CPU, as inherited events with a buffer require */
    event_list events;

    VEC(struct open_event) open; /* a group's members follow their leader */
    id_list tids;
    int refusal; /* the errno of a failure */
    struct feedback feedback;
};

/* Opens the events, disabled. Features that the kernel refuses are cleared from their attrs. */
MUST_CHECK pconv_error *attachment_open(struct attachment *attachment);
void attachment_close(struct attachment *attachment);
void attachment_deinit(struct attachment *attachment);

MUST_CHECK pconv_error *attachment_switch(const struct attachment *attachment, bool is_on);

/* Whether the failure was that the machine has no such event, as opposed to forbidding it. */
bool attachment_lacks_event(const struct attachment *attachment);

/* refusal.c: why the kernel said no, and what to do. */
MUST_CHECK pconv_error *explain_refusal(const struct attachment *attachment,
                                        const struct named_event *event);
