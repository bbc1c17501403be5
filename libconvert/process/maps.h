/* The text of /proc/PID/maps. */
#pragma once

#include "base/feedback.h"
#include "process/history.h"

/* An option's value of the form [PID:]FILE. */
struct file_of_pid {
    int32_t pid; /* or ANY_PID */
    const char *path;
};

struct file_of_pid file_of_pid_parse(const char *value);

/* The record's path points into the line. */
bool maps_parse_line(char *line, struct map_record *record, bool *is_code);

/* Adds the file's executable mappings to the history, as present from the start. */
MUST_CHECK pconv_error *maps_load(struct history *history, struct file_of_pid maps,
                                  struct feedback *feedback);
/* The same for those among other lines, for any process. `saved` is as in struct map_record. */
MUST_CHECK pconv_error *maps_add_text(struct history *history, struct text *content, int64_t saved);
