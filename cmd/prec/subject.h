/* The process that is watched: a command that prec starts, or one that runs already. */
#pragma once

#include "prec/prec.h"

/* The longest that prec waits between looks at it. */
#define PATIENCE_MILLISECONDS 100

struct subject {
    const struct request *request;
    pconv_scope scope;
    pid_t pid;
    int gate;    /* a pipe on which the command waits until its events are open */
    int process; /* a pidfd, or -1 */
    int status;  /* to exit with, or -1 while a command runs */
};

/* From here on, SIGINT, SIGTERM and SIGHUP end the watching and not prec. */
void subject_prepare(struct subject *subject, const struct request *request);
/* False, after saying why, if the command cannot be run. */
bool subject_release(struct subject *subject);
/* Waits at most that long. False once it has ended, or a signal has come. */
bool subject_goes_on(struct subject *subject, int milliseconds);
/* Waits for the command to end, and returns the status to exit with. */
int subject_finish(struct subject *subject);
