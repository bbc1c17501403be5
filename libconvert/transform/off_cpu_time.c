#include "transform/off_cpu_time.h"

#include "model/kernel_names.h"
#include "model/rewrite.h"
#include "model/samples.h"

#include <fnmatch.h>

static bool is_in_scheduler(const struct profile *profile, uint32_t frame)
{
    static const char *const patterns[] = {
        "schedule",
        "__schedule",
        "schedule_timeout*",
        "schedule_hrtimeout*",
        "schedule_preempt_disabled",
        "schedule_rtlock",
        "preempt_schedule*",
        "*_cond_resched",
        "finish_task_switch*",
        "context_switch",
        "__switch_to*",
        "*perf_event_task_sched_out",
        /* The interrupt at whose end a thread is preempted. */
        "irqentry_exit*",
        "*exit_to_user_mode*",
        "*sysvec_*",
        "asm_common_interrupt",
        "do_notify_resume",
        "el0_interrupt",
        "*el0*_irq*",
    };
    const struct location *location = profile_location_of(profile, frame);
    const struct line *line = profile_outer_line(profile, location);
    if (!line || location->kind != FRAME_KERNEL)
        return false;
    const char *name = profile_line_name(profile, line);
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return kernel_name_is_tracers(name);
}

/* With --wall, a running thread may really be in the scheduler, so its stack stays whole. */
static bool is_wait(const struct profile *profile, const struct sample *sample)
{
    const struct label *label =
        profile_label(profile, profile->threads.items[sample->thread].labels);
    for (; label; label = profile_label(profile, label->next))
        if (label->text != NO_ID && same_text(profile_text(profile, label->key), "state") &&
            same_text(profile_text(profile, label->text), "running"))
            return false;
    return profile->events.items[sample->event].is_default;
}

pconv_error *profile_show_waiting(struct profile *profile, bool wall)
{
    bool is_there = false;
    VEC_EACH (event, &profile->events)
        is_there |= event->is_default =
            same_text(profile_text(profile, event->name), waiting_event_name(wall));
    if (!is_there)
        return error_new(
            PCONV_ERROR_INPUT,
            "--%s needs a perf.data with context switches, or an input that has such an event; for a dump that holds only waits, leave it out and give their --unit",
            waiting_event_name(wall));
    VEC_EACH (sample, &profile->samples) {
        struct stack stack = profile->stacks.items[sample->stack];
        uint32_t trimmed = 0;
        while (trimmed + 1 < stack.depth && is_wait(profile, sample) &&
               is_in_scheduler(profile, stack.frames[trimmed]))
            trimmed++;
        if (trimmed)
            TRY(profile_add_stack(profile, stack.frames + trimmed, stack.depth - trimmed,
                                  &sample->stack));
    }
    return profile_rewrite(profile, &(struct rewrite){0});
}
