#include "record/silence.h"

#include "events/process_tree.h"

#include <inttypes.h>
#include <unistd.h>

struct event_totals event_totals_read(const struct attachment *attachment)
{
    struct event_totals totals = {0};
    VEC_EACH (open, &attachment->open) {
        /* An older kernel leaves out the last. */
        struct {
            uint64_t count, time_running, lost;
        } reading = {0};
        if (read(open->fd, &reading, sizeof reading) <= 0)
            continue;
        totals.lost += reading.lost;
        totals.count += open->event ? 0 : reading.count;
        totals.time_on_cpu += open->event ? 0 : reading.time_running;
    }
    return totals;
}

static pconv_error *mention_children(const struct attachment *attachment, struct text *cause)
{
    SCOPED(process_tree_deinit) struct process_tree tree = {0};
    AUTO_FREE id_list children = {0};
    TRY(process_tree_refresh(&tree));
    VEC_EACH (pid, &attachment->named)
        TRY(process_tree_children(&tree, *pid, &children));
    if (children.count)
        text_format(cause,
                    "; the work may be in the child processes, such as %d, which were left out",
                    *children.items);
    return NULL;
}

pconv_error *explain_silence(struct attachment *attachment, struct event_totals totals)
{
    const struct named_event *event = attachment->events.items;
    const struct perf_event_attr *attr = &event->attr;
    double milliseconds = (double)totals.time_on_cpu / 1e6;
    bool is_brief = attr->freq && milliseconds * (double)attr->sample_freq < 5000;
    AUTO_FREE struct text cause = {0};
    if (!totals.time_on_cpu)
        text_add(&cause, "no thread ran during the recording; put the program under load");
    else if (!totals.count)
        text_format(&cause, "%s did not occur in %.1f ms on a CPU", event->name, milliseconds);
    else if (is_brief)
        text_format(&cause,
                    "the threads were on a CPU for only %.1f ms; give them more work, sample more "
                    "often, or see where they wait with --off-cpu",
                    milliseconds);
    else if (attr->exclude_kernel && attr->freq)
        text_format(
            &cause,
            "only user space was sampled, and the %.1f ms on a CPU were spent in the kernel",
            milliseconds);
    else
        text_format(&cause,
                    "%s counted %" PRIu64 " in all, and no thread reached the period of a sample",
                    event->name, totals.count);
    if (attachment->scope == PCONV_SCOPE_PROCESS && attachment->family != FAMILY_WHOLE)
        TRY(mention_children(attachment, &cause));
    TRY(text_error(&cause));
    return feedback_warn(&attachment->feedback, "there are no samples: %s", text_string(&cause));
}
