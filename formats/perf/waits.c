#include "formats/perf/waits.h"

#include "base/sort.h"

/* A switch follows its sample within microseconds. Much later, records between them were lost. */
#define LONGEST_SWITCH 10000000

struct thread_state {
    int32_t tid;
    bool is_out, has_exited;
    uint64_t sampled_at; /* 0 unless the last mark was a sample */
    struct wait wait;
};

typedef TABLE(struct thread_state, tid) thread_states;

static void states_deinit(thread_states *states)
{
    table_deinit(states);
}

static pconv_error *end_wait(struct waits *waits, struct thread_state *state, uint64_t time)
{
    uint32_t at;
    state->is_out = false;
    state->wait.end = MAX(time, state->wait.start);
    return state->wait.has_sample ? table_intern(&waits->sampled, &state->wait, &at)
                                  : vec_push(&waits->unsampled, state->wait);
}

static pconv_error *follow_mark(struct waits *waits, struct thread_state *state,
                                const struct mark *mark)
{
    if (mark->kind == MARK_WOKEN) {
        if (state->is_out && !state->wait.was_preempted && state->wait.waker < 0)
            state->wait.waker = mark->waker;
        return NULL;
    }
    uint64_t sampled_at = state->sampled_at;
    state->sampled_at = mark->kind == MARK_SAMPLED ? mark->time : 0;
    if (mark->kind == MARK_RESUMED) {
        state->has_exited = false;
        return state->is_out ? end_wait(waits, state, mark->time) : NULL;
    }
    waits->unended += state->is_out;
    state->has_exited |= mark->kind == MARK_EXITED;
    state->is_out =
        (mark->kind == MARK_BLOCKED || mark->kind == MARK_PREEMPTED) && !state->has_exited;
    bool has_sample = sampled_at && mark->time - sampled_at < LONGEST_SWITCH;
    state->wait = (struct wait){
        has_sample ? sampled_at : mark->time, mark->task, mark->time, 0, mark->cpu, -1, NULL,
        mark->kind == MARK_PREEMPTED,         has_sample};
    return NULL;
}

pconv_error *waits_pair(struct waits *waits, uint64_t last_time)
{
    SCOPED(states_deinit) thread_states states = {0};
    TRY(vec_sort_by_key(&waits->marks));
    VEC_EACH (mark, &waits->marks) {
        struct thread_state fresh = {mark->task.tid};
        uint32_t at;
        if (mark->task.tid <= 0 || (mark->is_inferred && waits->has_switch_records))
            continue;
        TRY(table_intern(&states, &fresh, &at));
        TRY(follow_mark(waits, &states.items[at], mark));
        last_time = MAX(last_time, mark->time);
    }
    /* A tracepoint does not show every return, so without switch records a thread may be running
     * again. */
    VEC_EACH (state, &states)
        if (state->is_out && waits->has_switch_records)
            TRY(end_wait(waits, state, last_time));
    return NULL;
}

void waits_deinit(struct waits *waits)
{
    free(waits->marks.items);
    table_deinit(&waits->sampled);
    free(waits->unsampled.items);
}
