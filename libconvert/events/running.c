/*
 * Opens events for processes that are running already, and for their descendants.
 *
 * A new thread or child inherits the events that its creator has at that moment. One that is
 * created while they are being opened may get all, some or none, and nothing tells which. Opening
 * its own could count it twice, and not opening them could miss it. So each process is tried until
 * it creates nothing during the try; closing its events takes them from its heirs too. What it had
 * created before then is known to have no events, and is tried next.
 */
#include "events/attach.h"
#include "events/process_tree.h"

#include "base/wall_time.h"

#include <errno.h>
#include <unistd.h>

#define MILLISECOND INT64_C(1000000)
/* After this long, a process that keeps creating others is taken as it is. */
#define MOST_PATIENCE (2000 * MILLISECOND)
/* A thread that has kept running for this long is taken to have finished any earlier fork. */
#define LONGEST_FORK (10 * MILLISECOND)

struct trial {
    int pid;
    bool is_named;
    id_list threads, children; /* before its events were opened */
};

struct campaign {
    struct attachment *attachment;
    struct process_tree tree;
    VEC(struct trial) trials;
    int64_t deadline;
};

static void trial_deinit(struct trial *trial)
{
    free(trial->threads.items);
    free(trial->children.items);
}

static void campaign_deinit(struct campaign *campaign)
{
    VEC_EACH (trial, &campaign->trials)
        trial_deinit(trial);
    free(campaign->trials.items);
    process_tree_deinit(&campaign->tree);
}

static bool contains(const id_list *ids, int wanted)
{
    VEC_EACH (id, ids)
        if (*id == wanted)
            return true;
    return false;
}

static bool is_subset(const id_list *some, const id_list *all)
{
    VEC_EACH (id, some)
        if (!contains(all, *id))
            return false;
    return true;
}

static bool follows_children(const struct campaign *campaign)
{
    return campaign->attachment->family == FAMILY_WHOLE;
}

static pconv_error *look_at_processes(struct campaign *campaign)
{
    return follows_children(campaign) ? process_tree_refresh(&campaign->tree) : NULL;
}

/* A named process that descends from another one is reached through that one. */
static pconv_error *plan_named(struct campaign *campaign)
{
    AUTO_FREE id_list named = {0};
    VEC_EACH (id, &campaign->attachment->named) {
        int pid = process_of_thread(*id);
        if (!thread_state(*id, NULL))
            return error_new(PCONV_ERROR_SYSTEM, "there is no process %d", *id);
        TRY(contains(&named, pid) ? NULL : vec_push(&named, pid));
    }
    TRY(look_at_processes(campaign));
    VEC_EACH (pid, &named) {
        bool is_reached = false;
        VEC_EACH (other, &named)
            is_reached |= process_tree_descends(&campaign->tree, *pid, *other);
        TRY(is_reached ? NULL : vec_push(&campaign->trials, (struct trial){*pid, true}));
    }
    return NULL;
}

/* A descendant may belong to another user, as sudo does. That costs only its own samples. */
static pconv_error *open_trial(struct campaign *campaign, struct trial *trial)
{
    struct attachment *attachment = campaign->attachment;
    trial->children.count = 0;
    TRY(process_tree_children(&campaign->tree, trial->pid, &trial->children));
    TRY(system_threads(trial->pid, &trial->threads));
    attachment->id = trial->pid;
    pconv_error *refusal = attachment_open_threads(attachment, &trial->threads);
    if (!refusal || trial->is_named ||
        (attachment->refusal != EACCES && attachment->refusal != EPERM))
        return refusal;
    attachment_close_process(attachment, trial->pid);
    pconv_error *error = feedback_warn(&attachment->feedback, "process %d is left out: %s",
                                       trial->pid, pconv_error_get_message(refusal));
    pconv_error_free(refusal);
    return error;
}

/*
 * A child inherits early in the fork, and /proc lists it only at the end. A thread that is seen
 * asleep is in no fork.
 */
static void await_forks(const struct campaign *campaign)
{
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + LONGEST_FORK;
    VEC_EACH (trial, &campaign->trials)
        VEC_EACH (tid, &trial->threads)
            for (char state; *tid != gettid() && clock_now(CLOCK_MONOTONIC) < deadline &&
                             ((state = thread_state(*tid, NULL)) == 'R' || state == 'D');)
                usleep(100);
}

static pconv_error *has_created_any(const struct campaign *campaign, const struct trial *trial,
                                    bool *has_created)
{
    AUTO_FREE id_list threads = {0}, children = {0};
    TRY(system_threads(trial->pid, &threads));
    TRY(process_tree_children(&campaign->tree, trial->pid, &children));
    *has_created = !is_subset(&threads, &trial->threads) || !is_subset(&children, &trial->children);
    return NULL;
}

/* Appends the processes that are left to try: this one again, or else its children. */
static pconv_error *judge(struct campaign *campaign, size_t index)
{
    struct attachment *attachment = campaign->attachment;
    struct trial trial = campaign->trials.items[index];
    bool has_created;
    TRY(has_created_any(campaign, &trial, &has_created));
    if (has_created && clock_now(CLOCK_MONOTONIC) < campaign->deadline) {
        attachment_close_process(attachment, trial.pid);
        return vec_push(&campaign->trials, (struct trial){trial.pid, trial.is_named});
    }
    if (has_created)
        TRY(feedback_warn(&attachment->feedback,
                          "process %d kept starting threads or processes, so one that started "
                          "just then may be missing",
                          trial.pid));
    /* We are among the descendants of the shell that started us. */
    VEC_EACH (child, &trial.children)
        TRY(*child == getpid() ? NULL : vec_push(&campaign->trials, (struct trial){*child}));
    return NULL;
}

static pconv_error *try_all(struct campaign *campaign)
{
    size_t count = campaign->trials.count;
    VEC_EACH (trial, &campaign->trials)
        TRY(open_trial(campaign, trial));
    await_forks(campaign);
    TRY(look_at_processes(campaign));
    for (size_t i = 0; i < count; i++)
        TRY(judge(campaign, i));
    for (size_t i = 0; i < count; i++)
        trial_deinit(&campaign->trials.items[i]);
    campaign->trials.count -= count;
    memmove(campaign->trials.items, campaign->trials.items + count,
            campaign->trials.count * sizeof *campaign->trials.items);
    return NULL;
}

pconv_error *attachment_open_running(struct attachment *attachment)
{
    SCOPED(campaign_deinit)
    struct campaign campaign = {attachment, .deadline = clock_now(CLOCK_MONOTONIC) + MOST_PATIENCE};
    TRY(plan_named(&campaign));
    while (campaign.trials.count)
        TRY(try_all(&campaign));
    return NULL;
}

pconv_error *attachment_list_processes(const struct attachment *attachment, id_list *pids)
{
    SCOPED(process_tree_deinit) struct process_tree tree = {0};
    if (attachment->scope == PCONV_SCOPE_THREAD)
        return vec_push(pids, process_of_thread(attachment->id));
    VEC_EACH (open, &attachment->open)
        TRY(contains(pids, open->pid) ? NULL : vec_push(pids, open->pid));
    if (attachment->family != FAMILY_WHOLE)
        return NULL;
    TRY(process_tree_refresh(&tree));
    for (size_t i = 0; i < pids->count; i++) {
        AUTO_FREE id_list children = {0};
        TRY(process_tree_children(&tree, pids->items[i], &children));
        VEC_EACH (child, &children)
            TRY(*child == getpid() || contains(pids, *child) ? NULL : vec_push(pids, *child));
    }
    return NULL;
}
