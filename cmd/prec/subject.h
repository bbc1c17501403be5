/*
 * What is watched, and for how long: a command that prec starts, or processes that run already.
 * With those, a command only says when to stop.
 */
#pragma once

#include "prec/setup.h"

#include <poll.h>
#include <stdint.h>

/* The longest that prec waits between looks at it. */
#define PATIENCE_MILLISECONDS 100

struct subject {
    const struct request *request;
    pid_t command;       /* 0 if there is none */
    int gate;            /* a pipe on which the command waits until its events are open */
    struct pollfd *ends; /* a pidfd, or -1, for the command or else for each named process */
    size_t end_count;
    int64_t deadline;     /* in milliseconds of the monotonic clock; 0 if there is none */
    int status;           /* to exit with, or -1 while a command runs */
    bool was_interrupted; /* the command has been told to end */
};

/* From here on, SIGINT, SIGTERM and SIGHUP end the watching and not prec. */
void subject_prepare(struct subject *subject, const struct request *request, struct setup *setup);
/* Starts the command and the clock. Only now is it known whether Python needs a setup. False, after
 * saying why, if the command cannot be run. */
bool subject_release(struct subject *subject, bool sets_up_python);
/* Waits at most that long. False once it has ended, the time is up, or a signal has come. */
bool subject_goes_on(struct subject *subject, int milliseconds);
/* How long to wait before the next look. */
int subject_patience(const struct subject *subject);
/* Tells the command to end, and gives it a few seconds. */
void subject_interrupt(struct subject *subject);
/* Waits for the command to end, and returns the status to exit with. */
int subject_finish(struct subject *subject);
