#include "batch/job_lines.h"

#include "io/recode.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A file may be compressed or in another encoding, as any text input, and its jobs can be counted.
 */
static pconv_error *prepare_file(struct job_lines *lines, int fd, uint64_t *total)
{
    SCOPED(feedback_deinit) struct feedback unheard = {0};
    AUTO_FREE struct text head = {0};
    TRY(input_open_fd(&lines->file, fd, JOBS_NAME, &unheard));
    TRY(input_read_head(&lines->file, &head));
    TRY(input_recode_text(&lines->file, &head));
    SCOPED(line_reader_deinit) struct line_reader reader = {&lines->file};
    struct line_span line;
    do {
        TRY(line_reader_next(&reader, &line));
        *total += line.text && line.length && *line.text != '#';
    } while (line.text);
    lines->reader = (struct line_reader){&lines->file};
    return NULL;
}

static ssize_t read_and_count(struct line_reader *reader, void *bytes, size_t size)
{
    struct job_lines *lines = (struct job_lines *)reader;
    /* Wait for data before taking the lock, so that it is never held for long. */
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){lines->stream.fd, POLLIN}, 1, -1));
    pthread_mutex_lock(&lines->receiving);
    ssize_t got = TEMP_FAILURE_RETRY(read(lines->stream.fd, bytes, size));
    lines->received += (uint64_t)MAX(got, 0);
    pthread_mutex_unlock(&lines->receiving);
    return got;
}

pconv_error *job_lines_open(struct job_lines *lines, int fd, uint64_t *total)
{
    *lines =
        (struct job_lines){.reader = {&lines->stream, .is_stream = true, .read = read_and_count},
                           .stream = {JOBS_NAME, .fd = fd},
                           .receiving = PTHREAD_MUTEX_INITIALIZER};
    if (fstat(fd, &lines->status) != 0)
        return error_from_errno(JOBS_NAME ": cannot read");
    return S_ISREG(lines->status.st_mode) ? prepare_file(lines, fd, total) : NULL;
}

void job_lines_close(struct job_lines *lines)
{
    input_close(&lines->file);
    line_reader_deinit(&lines->reader);
}

pconv_error *job_lines_take(struct job_lines *lines, struct job_line *line)
{
    struct line_reader *reader = &lines->reader;
    do {
        struct line_span span;
        *line = (struct job_line){0};
        TRY(line_reader_next(reader, &span));
        if (!span.text)
            return NULL;
        size_t indent = strspn(span.text, " \t\r");
        *line = (struct job_line){span.text + indent, span.length - indent, reader->number,
                                  reader->buffer_start + reader->next};
    } while (!line->length || *line->text == '#');
    return NULL;
}

uint64_t job_lines_sent(struct job_lines *lines)
{
    if (S_ISREG(lines->status.st_mode))
        return UINT64_MAX;
    int unread = 0;
    pthread_mutex_lock(&lines->receiving);
    ioctl(lines->stream.fd, FIONREAD, &unread);
    uint64_t sent = lines->received + (uint64_t)unread;
    pthread_mutex_unlock(&lines->receiving);
    return sent;
}
