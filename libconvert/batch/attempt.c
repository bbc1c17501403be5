#include "batch/attempt.h"

#include "batch/job_files.h"
#include "io/file.h"
#include "symbols/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define NANOSECONDS_BETWEEN_MEMORY_CHECKS 5000000

static void take_turn(struct attempt *attempt)
{
    struct batch_context *batch_context = attempt->batch_context;
    if (attempt->turns_held || attempt->option_reads_stream)
        return;
    attempt->turns_held = attempt->is_second_try ? batch_context->turns.total : 1;
    turns_take(&batch_context->turns, attempt->turns_held);
    if (attempt->is_second_try)
        cache_drop_idle(batch_context->cache);
}

static void give_up_turn(struct attempt *attempt)
{
    turns_give_back(&attempt->batch_context->turns, attempt->turns_held);
    attempt->turns_held = 0;
}

static pconv_error *copy_stream(struct attempt *attempt, const char *path)
{
    TRY(vec_push(&attempt->copies, -1));
    int *copy = vec_last(&attempt->copies);
    TRY(file_create_spool(copy));
    AUTO_CLOSE int stream = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (stream < 0)
        return error_from_errno("%s: cannot open", path);
    char piece[64 << 10];
    ssize_t size;
    while ((size = TEMP_FAILURE_RETRY(read(stream, piece, sizeof piece))) > 0)
        TRY(file_write(*copy, SPOOL_NAME, piece, (size_t)size));
    return size ? error_from_errno("%s: cannot read", path) : NULL;
}

static pconv_error *keep_open(void *context, const char *path, enum file_role role)
{
    struct attempt *attempt = context;
    if (role != FILE_OUTPUT || !file_is_stream(path, role))
        return NULL;
    TRY(vec_reserve(&attempt->kept_open, 1));
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    attempt->is_spent |= fd < 0;
    return vec_push(&attempt->kept_open, fd);
}

/* Opens an input. While it waits for a stream, the job gives up its turn so that others can run. */
static pconv_error *open_input(void *context, const char *path, pconv_input *input,
                               struct feedback *feedback)
{
    struct attempt *attempt = context;
    if (attempt->writes_stream && !attempt->kept_open.count)
        TRY(job_each_file(attempt->job, keep_open, attempt));
    if (!attempt->reads_stream || !file_is_stream(path, FILE_INPUT)) {
        take_turn(attempt);
        return input_open(input, path, feedback);
    }
    if (attempt->next_copy == attempt->copies.count) {
        give_up_turn(attempt);
        pconv_error *error = copy_stream(attempt, path);
        attempt->is_spent |= error != NULL;
        TRY(error);
    }
    take_turn(attempt);
    return input_open_copy(input, path, attempt->copies.items[attempt->next_copy++], feedback);
}

static bool watch(void *context, const char *phase, uint64_t done, uint64_t total)
{
    (void)done, (void)total;
    struct attempt *attempt = context;
    if (attempt->writes_stream && same_text(phase, "writing")) {
        attempt->is_spent = true;
        give_up_turn(attempt);
    }
    /* Check memory now and then. In a control group no allocation fails; the process is killed. */
    int64_t now = clock_now(CLOCK_MONOTONIC);
    if (now >= attempt->next_memory_check) {
        attempt->next_memory_check = now + NANOSECONDS_BETWEEN_MEMORY_CHECKS;
        cache_give_way(attempt->batch_context->cache);
    }
    return true;
}

pconv_error *attempt_start(struct attempt *attempt, struct batch_context *batch_context,
                           const pconv_options *options)
{
    attempt->batch_context = batch_context;
    TRY(pconv_job_new(options, &attempt->job));
    attempt->job->cache = batch_context->cache;
    attempt->job->written = &attempt->written;
    attempt->job->open_path = open_input;
    attempt->job->open_context = attempt;
    pconv_job_on_progress(attempt->job, watch, attempt);
    return NULL;
}

void attempt_deinit(struct attempt *attempt)
{
    pconv_job_free(attempt->job);
    string_list_deinit(&attempt->written);
    pconv_report_free(attempt->report);
    pconv_error_free(attempt->error);
    free(attempt->copies.items);
    free(attempt->kept_open.items);
}

static pconv_error *note_stream(void *context, const char *path, enum file_role role)
{
    struct attempt *attempt = context;
    bool is_stream = file_is_stream(path, role);
    attempt->reads_stream |= is_stream && role == FILE_INPUT;
    attempt->writes_stream |= is_stream && role == FILE_OUTPUT;
    attempt->option_reads_stream |= is_stream && role == FILE_SUPPORT;
    return NULL;
}

pconv_error *attempt_find_streams(struct attempt *attempt)
{
    return job_each_file(attempt->job, note_stream, attempt);
}

static pconv_error *try_once(struct attempt *attempt)
{
    attempt->next_copy = 0;
    attempt->next_memory_check = clock_now(CLOCK_MONOTONIC) + NANOSECONDS_BETWEEN_MEMORY_CHECKS;
    /* Opening a FIFO for output waits for its reader. */
    if (!attempt->writes_stream)
        take_turn(attempt);
    pconv_error *error = pconv_job_run(attempt->job, &attempt->report);
    give_up_turn(attempt);
    return error;
}

static bool can_repeat(const struct attempt *attempt)
{
    return !attempt->is_spent && !attempt->option_reads_stream &&
           (!attempt->writes_stream || attempt->kept_open.count);
}

pconv_error *attempt_run(struct attempt *attempt)
{
    pconv_error *error = try_once(attempt);
    if (error_is_of_machine(error) && can_repeat(attempt)) {
        pconv_error_free(error);
        string_list_deinit(&attempt->written);
        attempt->written = (string_list){0};
        attempt->is_second_try = true;
        error = try_once(attempt);
    }
    /* Free the cache, so that the answer to this job and the next job have room. */
    if (error_is_of_machine(error))
        cache_drop_idle(attempt->batch_context->cache);
    VEC_EACH (fd, &attempt->copies)
        file_close(fd);
    VEC_EACH (fd, &attempt->kept_open)
        file_close(fd);
    return error;
}
