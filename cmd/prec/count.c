/* --count */
#include "prec/subject.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void print_json(FILE *to, const char *name, const pconv_reading *reading)
{
    json_auto_t *string = json_string(name);
    fputs("{\"event\": ", to);
    json_dumpf(string ? string : json_null(), to, JSON_ENCODE_ANY);
    fprintf(to,
            ", \"value\": %" PRIu64 ", \"scaled\": %" PRIu64 ", \"time_enabled\": %" PRIu64
            ", \"time_running\": %" PRIu64 "}\n",
            reading->value, reading->scaled, reading->time_enabled, reading->time_running);
}

static void print_row(FILE *to, const char *name, const pconv_reading *reading)
{
    char digits[24], grouped[32], *at = grouped;
    for (int i = 0, length = snprintf(digits, sizeof digits, "%" PRIu64, reading->scaled);
         i <= length; i++) {
        if (i && i < length && (length - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    bool is_time = strncmp(name, "task-clock", strlen("task-clock")) == 0 ||
                   strncmp(name, "cpu-clock", strlen("cpu-clock")) == 0;
    fprintf(to, "%20s %-2s  %s",
            reading->time_enabled && !reading->time_running ? "not counted" : grouped,
            is_time ? "ns" : "", name);
    if (reading->time_running && reading->time_running < reading->time_enabled)
        fprintf(to, "  (scaled up from %.1f%% of the time)",
                100.0 * (double)reading->time_running / (double)reading->time_enabled);
    fputc('\n', to);
}

static void print_notes(const pconv_counters *counters)
{
    const char *text, *reason, *next;
    for (size_t i = 0; (text = pconv_counters_warning(counters, i)); i++)
        fprintf(stderr, "warning: %s\n", text);
    for (size_t i = 0; (text = pconv_counters_missing(counters, i, &reason)); i++) {
        if (pconv_counters_missing(counters, i + 1, &next) && strcmp(next, reason) == 0)
            fprintf(stderr, "%s, ", text);
        else
            fprintf(stderr, "%s: %s\n", text, reason);
    }
}

static bool can_write(const char *path)
{
    const char *slash = strrchr(path, '/');
    char *folder = slash ? strndup(path, (size_t)(slash - path) + 1) : strdup(".");
    bool can = strcmp(path, "-") == 0 || access(path, W_OK) == 0 ||
               (errno == ENOENT && folder && access(folder, W_OK) == 0);
    free(folder);
    return can;
}

/* The file is replaced only once there are counts. */
static void print_counts(const struct request *request, pconv_counters *counters)
{
    size_t size = pconv_counters_size(counters);
    pconv_reading *readings = calloc(size + 1, sizeof *readings);
    if (!readings)
        fail(request->command, "out of memory");
    exit_on_error(request->command, pconv_counters_read(counters, readings));
    const char *path = request->output_count ? *request->outputs : "-";
    FILE *to = strcmp(path, "-") == 0 ? stdout : fopen(path, "we");
    for (size_t i = 0; to && i < size; i++)
        (request->json ? print_json : print_row)(to, pconv_counters_name(counters, i),
                                                 &readings[i]);
    free(readings);
    if (!to || fclose(to) != 0)
        fail(request->command, "%s: cannot write: %s", to == stdout ? "standard output" : path,
             strerror(errno));
}

static pconv_error *open_counters(const struct subject *subject, pconv_counters **counters)
{
    const struct request *request = subject->request;
    const unsigned usual = PCONV_COUNT_SOFTWARE | PCONV_COUNT_HARDWARE;
    if (request->processes.count)
        return pconv_counters_attach(request->events, usual, &request->processes, counters);
    return request->events
               ? pconv_counters_open(request->events, PCONV_SCOPE_COMMAND, subject->command,
                                     counters)
               : pconv_counters_open_sets(usual, PCONV_SCOPE_COMMAND, subject->command, counters);
}

int count(const struct request *request)
{
    if (request->output_count && !can_write(*request->outputs))
        fail(request->command, "%s: cannot write: %s", *request->outputs, strerror(errno));
    if (request->output_count)
        exit_on_error(request->command, pconv_check_output(*request->outputs));
    struct subject subject;
    subject_prepare(&subject, request, &(struct setup){0});
    pconv_counters *counters;
    exit_on_error(request->command, open_counters(&subject, &counters));
    if (!request->quiet)
        print_notes(counters);
    if (request->processes.count)
        exit_on_error(request->command, pconv_counters_start(counters));
    bool has_started = subject_release(&subject, false);
    while (has_started && subject_goes_on(&subject, subject_patience(&subject)))
        continue;
    exit_on_error(request->command, pconv_counters_stop(counters));
    int status = subject_finish(&subject);
    if (has_started)
        print_counts(request, counters);
    pconv_counters_free(counters);
    return status;
}
