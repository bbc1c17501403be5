/* --batch: lines in, answers out. */
#include "base/file.h"
#include "base/lines.h"
#include "base/parallel.h"
#include "pipeline/batch/request.h"

#include <errno.h>
#include <math.h>
#include <stdatomic.h>
#include <unistd.h>

#define JOBS_NAME "the list of jobs"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct server {
    struct crew crew;
    const char *format;
    pconv_input file;   /* if the jobs are in one */
    struct stat status; /* of what the caller gave */
    atomic_bool has_failed;

    pthread_mutex_t reading; /* guards the rest */
    int fd;
    struct text buffer;
    size_t next;
    uint64_t lines;
    bool has_ended;
};

static void server_deinit(struct server *server)
{
    crew_deinit(&server->crew);
    input_close(&server->file);
    pthread_mutex_destroy(&server->reading);
    free(server->buffer.data);
}

/* Takes what is there, since the next job may wait for this one's answer. */
static pconv_error *read_more(struct server *server)
{
    const size_t step = 64 << 10;
    struct text *buffer = &server->buffer;
    if (server->next)
        memmove(buffer->data, buffer->data + server->next, buffer->size -= server->next);
    server->next = 0;
    if (buffer->size > LONGEST_LINE)
        return error_new(PCONV_ERROR_INPUT,
                         JOBS_NAME ": a line is longer than the limit of %zu MiB",
                         LONGEST_LINE >> 20);
    char *room = text_room(buffer, step);
    TRY_ALLOC(room);
    ssize_t got = TEMP_FAILURE_RETRY(read(server->fd, room, step));
    if (got < 0)
        return error_from_errno(JOBS_NAME ": cannot read");
    buffer->size += (size_t)got;
    server->has_ended = !got;
    return NULL;
}

/* Sets *number to 0 at the end. */
static pconv_error *take_line(struct server *server, struct text *line, uint64_t *number)
{
    for (*number = 0; !server->has_failed;) {
        const char *start = text_string(&server->buffer) + server->next;
        TRY(text_error(&server->buffer));
        size_t left = server->buffer.size - server->next;
        const char *end = memchr(start, '\n', left);
        if (end || (server->has_ended && left)) {
            line->size = 0;
            text_add_bytes(line, start, end ? (size_t)(end - start) : left);
            server->next += line->size + (end != NULL);
            *number = ++server->lines;
            return text_error(line);
        }
        if (server->has_ended)
            break;
        TRY(read_more(server));
    }
    return NULL;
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
        start += starts_with(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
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
static pconv_error *prepare_file(struct server *server)
{
    SCOPED(feedback_deinit) struct feedback unheard = {0};
    AUTO_FREE struct text head = {0};
    TRY(input_open_fd(&server->file, server->fd, JOBS_NAME, &unheard));
    TRY(input_read_head(&server->file, &head));
    TRY(input_recode_text(&server->file, &head, &unheard));
    SCOPED(line_reader_deinit) struct line_reader reader = {&server->file};
    struct line_span line;
    do {
        TRY(line_reader_next(&reader, &line));
        server->crew.total += line.text && line.length && *line.text != '#';
    } while (line.text);
    server->fd = server->file.fd;
    return lseek(server->fd, 0, SEEK_SET) == 0 ? NULL : error_from_errno(JOBS_NAME ": cannot read");
}

pconv_error *pconv_batch_serve(const pconv_options *options, pconv_cache *cache, int fd,
                               const char *format, pconv_outcome_fn *callback, void *context)
{
    SCOPED(server_deinit)
    struct server server = {.format = format, .reading = PTHREAD_MUTEX_INITIALIZER, .fd = fd};
    TRY(crew_init(&server.crew, options, cache, callback, context));
    if (fstat(fd, &server.status) == 0 && S_ISREG(server.status.st_mode))
        TRY(prepare_file(&server));
    unsigned threads = settings_threads(server.crew.options);
    return parallel_run(&(struct parallel_job){threads, threads, &server, serve, NULL});
}
