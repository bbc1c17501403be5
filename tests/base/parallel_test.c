#include "tests/support/unit.h"

#include "base/parallel.h"
#include "io/sink.h"

#include <stdatomic.h>
#include <unistd.h>

#define TASKS 3000
#define THREADS 5

struct ledger {
    size_t in_lane[THREADS * LANES_PER_THREAD];
    size_t committed, first_failure;
    atomic_uint busy, most_busy;
};

static void be_busy(struct ledger *ledger, unsigned microseconds)
{
    unsigned busy = ++ledger->busy, most = ledger->most_busy;
    while (busy > most && !atomic_compare_exchange_weak(&ledger->most_busy, &most, busy))
        continue;
    usleep(microseconds);
    ledger->busy--;
}

static pconv_error *work(void *context, unsigned lane, size_t task)
{
    struct ledger *ledger = context;
    ledger->in_lane[lane] = task;
    be_busy(ledger, task % 97 ? 1 : 500);
    return task >= ledger->first_failure ? error_new(PCONV_ERROR_INPUT, "%zu", task) : NULL;
}

static pconv_error *commit(void *context, unsigned lane, size_t task)
{
    struct ledger *ledger = context;
    bool is_right = ledger->in_lane[lane] == task && ledger->committed++ == task;
    return is_right ? NULL : error_new(PCONV_ERROR_INPUT, "out of order");
}

static void linger(void *ledger)
{
    be_busy(ledger, 20000);
}

static void commits_keep_order_and_a_sideline_counts_as_a_thread(void **state)
{
    (void)state;
    struct ledger ledger = {.first_failure = TASKS};
    struct sideline sideline;
    sideline_start(&sideline, linger, &ledger);
    assert_succeeds(parallel_run(
        &(struct parallel_job){TASKS, THREADS, &ledger, work, commit, NULL, &sideline}));
    sideline_join(&sideline);
    assert_int_equal(ledger.committed, TASKS);
    assert_in_range(ledger.most_busy, 2, THREADS);
}

static void the_first_failure_is_the_one_returned(void **state)
{
    (void)state;
    struct ledger ledger = {.first_failure = 970};
    pconv_error *error =
        parallel_run(&(struct parallel_job){TASKS, THREADS, &ledger, work, commit});
    assert_string_equal(pconv_error_get_message(error), "970");
    assert_int_equal(ledger.committed, 970);
    pconv_error_free(error);
}

static pconv_error *keep(void *text, const void *bytes, size_t size)
{
    text_add_bytes(text, bytes, size);
    return NULL;
}

/* The start repeats, which shows whether its bytes were hashed as they should be. */
static pconv_error *render_noise(const void *context, size_t piece, struct text *text)
{
    (void)context;
    uint64_t seed = piece;
    for (int i = 0; i < 600; i++)
        text_add_char(text, (char)(i < 100 ? (int)random_below(&seed, 256) : text->data[i % 100]));
    return NULL;
}

static void gzip_does_not_depend_on_where_its_state_lies(void **state)
{
    (void)state;
    enum {
        SINKS = 100
    };
    pconv_sink *sinks[SINKS];
    struct text results[SINKS] = {{0}};
    struct feedback feedback = {0};
    for (size_t i = 0; i < SINKS; i++) {
        struct output output = {.callback = keep, .context = &results[i]};
        assert_succeeds(sink_create(&output, COMPRESSION_GZIP, 1, &feedback, NULL, &sinks[i]));
        assert_succeeds(sink_render(sinks[i], 300, render_noise, NULL));
        assert_int_equal(results[i].size, results->size);
        assert_memory_equal(results[i].data, results->data, results->size);
    }
    for (size_t i = 0; i < SINKS; i++) {
        sink_destroy(sinks[i]);
        free(results[i].data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commits_keep_order_and_a_sideline_counts_as_a_thread),
        cmocka_unit_test(the_first_failure_is_the_one_returned),
        cmocka_unit_test(gzip_does_not_depend_on_where_its_state_lies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
