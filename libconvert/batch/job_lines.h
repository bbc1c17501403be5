/* The lines of --batch, as they arrive. */
#pragma once

#include "io/lines.h"

#include <pthread.h>
#include <sys/stat.h>

#define JOBS_NAME "the list of jobs"

struct job_lines {
    struct line_reader reader;
    struct stat status;        /* of the caller's descriptor */
    pconv_input file;          /* used if the jobs are in a regular file */
    pconv_input stream;        /* used otherwise; its descriptor is the caller's */
    pthread_mutex_t receiving; /* keeps the byte count in step with the descriptor */
    uint64_t received;
};

struct job_line {
    const char *text; /* NULL at the end; it lasts until the next line is taken */
    size_t length;
    uint64_t number;
    uint64_t sent_at; /* how many bytes had been sent when the line ended */
};

/* Counts the jobs if they are in a file. Call job_lines_close whether or not this succeeds. */
MUST_CHECK pconv_error *job_lines_open(struct job_lines *lines, int fd, uint64_t *total);
/* Accepts a zeroed struct. */
void job_lines_close(struct job_lines *lines);

/* Skips blank lines and comments. For one thread at a time. */
MUST_CHECK pconv_error *job_lines_take(struct job_lines *lines, struct job_line *line);

/* How many bytes have been sent so far, read or not. For any thread. */
uint64_t job_lines_sent(struct job_lines *lines);
