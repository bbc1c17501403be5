/* --batch: lines in, answers out. */
#include "base/parallel.h"
#include "batch/claims.h"
#include "batch/job_lines.h"
#include "batch/request.h"
#include "io/file.h"
#include "symbols/cache.h"

#include <math.h>

struct server {
    struct batch_context batch_context;
    const char *format;
    struct claims claims;
    atomic_bool has_failed;
    pthread_mutex_t reading; /* guards the lines, and keeps their claims in order */
    struct job_lines lines;
};

/* A line, from when it is read until it is answered. */
struct order {
    struct errand errand;
    struct server *server;
    json_t *id;
    int64_t start;
    pconv_options *options;
    struct attempt attempt;
    struct claimant claimant;
};

static void server_deinit(struct server *server)
{
    batch_context_deinit(&server->batch_context);
    claims_deinit(&server->claims);
    job_lines_close(&server->lines);
    pthread_mutex_destroy(&server->reading);
}

static json_t *describe(const struct attempt *attempt, json_t *id, uint64_t number, double seconds)
{
    json_t *answer = json_pack("{s:O?, s:I, s:b, s:f}", "id", id, "line", (json_int_t)number, "ok",
                               !attempt->error, "seconds", seconds);
    int failed;
    if (attempt->error) {
        failed = json_object_set_new(answer, "error",
                                     json_text(pconv_error_get_message(attempt->error)));
    } else {
        failed = json_object_set_new(answer, "outputs", json_array());
        VEC_EACH (path, &attempt->written)
            failed |= json_array_append_new(json_object_get(answer, "outputs"), json_text(*path));
        const char *text = pconv_report_json(attempt->report);
        json_t *report;
        pconv_error *error = json_parse(text, strlen(text), 0, &report, NULL);
        failed |= json_object_set_new(answer, "report", report) || error;
        pconv_error_free(error);
    }
    if (failed)
        json_decref(answer);
    return failed ? NULL : answer;
}

static pconv_error *write_answer(const struct order *order, struct text *text)
{
    double seconds = round((double)(clock_now(CLOCK_MONOTONIC) - order->start) / 1e3) / 1e6;
    json_auto_t *answer = describe(&order->attempt, order->id, order->claimant.line, seconds);
    /* An id such as a time in seconds has to come back as the same number. */
    int digits = json_is_real(order->id) ? 17 : 15;
    return text_add_document(text, answer, JSON_COMPACT | JSON_REAL_PRECISION(digits));
}

/* Memory ran out while writing the answer. Retry with all other jobs paused. */
static pconv_error *write_answer_alone(const struct order *order, struct text *text)
{
    struct batch_context *batch_context = &order->server->batch_context;
    free(text->data);
    *text = (struct text){0};
    turns_take(&batch_context->turns, batch_context->turns.total);
    cache_drop_idle(batch_context->cache);
    pconv_error *error = write_answer(order, text);
    turns_give_back(&batch_context->turns, batch_context->turns.total);
    return error;
}

static pconv_error *answer(struct order *order)
{
    struct server *server = order->server;
    const struct attempt *attempt = &order->attempt;
    AUTO_FREE struct text text = {0};
    pconv_error *error = write_answer(order, &text);
    if (error) {
        pconv_error_free(error);
        error = write_answer_alone(order, &text);
    }
    claimant_leave(&order->claimant, !attempt->error, job_lines_sent(&server->lines));
    if (error || server->batch_context.is_dismissed)
        return error;
    return batch_context_tell(
        &server->batch_context,
        (pconv_outcome){attempt->error ? PCONV_RESULT_FAILED : PCONV_RESULT_CONVERTED, NULL,
                        text_string(&text), attempt->report, attempt->error});
}

static pconv_error *carry_out(struct errand *errand)
{
    struct order *order = (struct order *)errand;
    struct attempt *attempt = &order->attempt;
    if (!attempt->error)
        attempt->error = order->claimant.refusal;
    if (!attempt->error && !order->server->batch_context.is_dismissed)
        attempt->error = attempt_run(attempt);
    pconv_error *error = answer(order);
    if (error)
        order->server->has_failed = true;
    attempt_deinit(attempt);
    pconv_options_free(order->options);
    json_decref(order->id);
    free(order);
    return error;
}

static bool is_ready(struct errand *errand)
{
    struct order *order = (struct order *)errand;
    return order->attempt.error || claimant_is_decided(&order->claimant);
}

static pconv_error *read_order(struct order *order, struct job_line line)
{
    struct server *server = order->server;
    json_error_t fault;
    json_auto_t *request = NULL;
    TRY(json_parse(line.text, line.length, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &request,
                   &fault));
    if (!request)
        return error_new(PCONV_ERROR_USAGE, "line %llu is not a job in JSON: %s, at column %d",
                         (unsigned long long)line.number, fault.text, fault.column);
    order->id = json_incref(json_object_get(request, "id"));
    TRY(request_read(request, &server->batch_context, server->format, &order->options,
                     &order->attempt));
    order->attempt.job->listed_in = &server->lines.status;
    order->claimant.uses_stream = attempt_uses_stream(&order->attempt);
    return claimant_enter(&order->claimant, order->attempt.job);
}

/* Leaves *taken NULL at the end. */
static pconv_error *take_order(struct server *server, struct order **taken)
{
    struct job_line line = {0};
    if (!server->has_failed)
        TRY(job_lines_take(&server->lines, &line));
    if (!line.text)
        return NULL;
    struct order *order = *taken = malloc(sizeof *order);
    TRY_ALLOC(order);
    *order = (struct order){.errand = {is_ready, carry_out},
                            .server = server,
                            .start = clock_now(CLOCK_MONOTONIC),
                            .claimant = {&server->claims, line.number, line.sent_at}};
    order->attempt.error = read_order(order, line);
    return NULL;
}

static pconv_error *serve_lines(struct server *server)
{
    for (;;) {
        struct order *order = NULL;
        pthread_mutex_lock(&server->reading);
        pconv_error *error = take_order(server, &order);
        pthread_mutex_unlock(&server->reading);
        if (error || !order)
            return error;
        if (order->claimant.uses_stream || !is_ready(&order->errand)) {
            errands_add(&server->batch_context.errands, &order->errand,
                        order->claimant.uses_stream);
            continue;
        }
        TRY(carry_out(&order->errand));
        errands_start_ready(&server->batch_context.errands);
    }
}

static pconv_error *serve(void *context, unsigned worker, size_t task)
{
    (void)worker, (void)task;
    struct server *server = context;
    pconv_error *error = serve_lines(server);
    if (error)
        server->has_failed = true;
    return error;
}

pconv_error *pconv_batch_serve(const pconv_options *options, pconv_cache *cache, int fd,
                               const char *format, pconv_outcome_fn *callback, void *context)
{
    SCOPED(server_deinit)
    struct server server = {.format = format, .reading = PTHREAD_MUTEX_INITIALIZER};
    claims_init(&server.claims);
    TRY(batch_context_init(&server.batch_context, options, cache, callback, context));
    TRY(job_lines_open(&server.lines, fd, &server.batch_context.total));
    unsigned threads = options_threads(server.batch_context.options);
    pconv_error *error =
        parallel_run(&(struct parallel_job){threads, threads, &server, serve, NULL});
    return errands_finish(&server.batch_context.errands, error);
}
