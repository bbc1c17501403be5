/* --batch: lines in, answers out. */
#include "base/file.h"
#include "base/lines.h"
#include "base/parallel.h"
#include "base/recode.h"
#include "pipeline/batch/request.h"

#include <math.h>
#include <stdatomic.h>

#define JOBS_NAME "the list of jobs"

struct server {
    struct crew crew;
    const char *format;
    pconv_input file;   /* if the jobs are in one */
    pconv_input stream; /* if they are not; its descriptor is the caller's */
    struct stat status; /* of what the caller gave */
    atomic_bool has_failed;

    pthread_mutex_t reading; /* guards the rest */
    struct line_reader lines;
};

static void server_deinit(struct server *server)
{
    crew_deinit(&server->crew);
    input_close(&server->file);
    pthread_mutex_destroy(&server->reading);
    line_reader_deinit(&server->lines);
}

/* Sets *number to 0 at the end. */
static pconv_error *take_line(struct server *server, struct text *line, uint64_t *number)
{
    struct line_span taken = {0};
    *number = line->size = 0;
    if (!server->has_failed)
        TRY(line_reader_next(&server->lines, &taken));
    if (!taken.text)
        return NULL;
    *number = server->lines.number;
    text_add_bytes(line, taken.text, taken.length);
    return text_error(line);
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

static pconv_error *answer_line(struct server *server, const char *line, size_t length,
                                uint64_t number)
{
    int64_t start = clock_now(CLOCK_MONOTONIC);
    SCOPED(options_release) pconv_options *options = NULL;
    SCOPED(attempt_deinit) struct attempt attempt = {0};
    json_error_t fault;
    json_auto_t *request = NULL;
    TRY(json_parse(line, length, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &request, &fault));
    attempt.error =
        request ? request_read(request, &server->crew, server->format, &options, &attempt)
                : error_new(PCONV_ERROR_USAGE, "line %llu is not a job in JSON: %s, at column %d",
                            (unsigned long long)number, fault.text, fault.column);
    if (!attempt.error) {
        attempt.job->listed_in = &server->status;
        attempt.error = pconv_job_run(attempt.job, &attempt.report);
    }
    json_auto_t *answer = describe(&attempt, json_object_get(request, "id"), number,
                                   round((double)(clock_now(CLOCK_MONOTONIC) - start) / 1e3) / 1e6);
    AUTO_FREE struct text text = {0};
    /* An id such as a time in seconds has to come back as the same number. */
    int digits = json_is_real(json_object_get(request, "id")) ? 17 : 15;
    TRY(text_add_document(&text, answer, JSON_COMPACT | JSON_REAL_PRECISION(digits)));
    return crew_tell(&server->crew,
                     (pconv_outcome){attempt.error ? PCONV_RESULT_FAILED : PCONV_RESULT_CONVERTED,
                                     NULL, text_string(&text), attempt.report, attempt.error});
}

static pconv_error *serve_lines(struct server *server)
{
    AUTO_FREE struct text line = {0};
    for (;;) {
        uint64_t number;
        pthread_mutex_lock(&server->reading);
        pconv_error *error = take_line(server, &line, &number);
        pthread_mutex_unlock(&server->reading);
        if (error || !number)
            return error;
        const char *start = text_string(&line);
        start += strspn(start, " \t\r");
        size_t length = line.size - (size_t)(start - text_string(&line));
        if (length && *start != '#')
            TRY(answer_line(server, start, length, number));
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

/* A file may be compressed or in another encoding, as any text input, and its jobs can be counted.
 */
static pconv_error *prepare_file(struct server *server, int fd)
{
    SCOPED(feedback_deinit) struct feedback unheard = {0};
    AUTO_FREE struct text head = {0};
    TRY(input_open_fd(&server->file, fd, JOBS_NAME, &unheard));
    TRY(input_read_head(&server->file, &head));
    TRY(input_recode_text(&server->file, &head));
    SCOPED(line_reader_deinit) struct line_reader reader = {&server->file};
    struct line_span line;
    do {
        TRY(line_reader_next(&reader, &line));
        server->crew.total += line.text && line.length && *line.text != '#';
    } while (line.text);
    server->lines = (struct line_reader){&server->file};
    return NULL;
}

pconv_error *pconv_batch_serve(const pconv_options *options, pconv_cache *cache, int fd,
                               const char *format, pconv_outcome_fn *callback, void *context)
{
    SCOPED(server_deinit)
    struct server server = {
        .format = format, .reading = PTHREAD_MUTEX_INITIALIZER, .stream = {JOBS_NAME, .fd = fd}};
    server.lines = (struct line_reader){&server.stream, .is_stream = true};
    TRY(crew_init(&server.crew, options, cache, callback, context));
    if (fstat(fd, &server.status) == 0 && S_ISREG(server.status.st_mode))
        TRY(prepare_file(&server, fd));
    unsigned threads = settings_threads(server.crew.options);
    return parallel_run(&(struct parallel_job){threads, threads, &server, serve, NULL});
}
