#include "prec/subject.h"
#include "common/endings.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The same exit statuses as shells use. */
#define STATUS_CANNOT_RUN 126
#define STATUS_NOT_FOUND 127
#define STATUS_OF_SIGNAL 128
#define GRACE_MILLISECONDS 3000

static const int stopping_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t stopping_signal, is_from_terminal;

static void hear_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    if (number != SIGCHLD) {
        stopping_signal = number;
        is_from_terminal = number == SIGINT && info->si_code == SI_KERNEL;
    }
}

static void catch_signals(bool catches)
{
    struct sigaction action = {.sa_sigaction = hear_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
                     old;
    sigaction(SIGCHLD, &action, NULL);
    if (!catches)
        action = (struct sigaction){.sa_handler = SIG_DFL};
    for (size_t i = 0; i < sizeof stopping_signals / sizeof *stopping_signals; i++) {
        sigaction(stopping_signals[i], NULL, &old);
        if (stopping_signals[i] != SIGHUP || old.sa_handler != SIG_IGN) /* as under nohup */
            sigaction(stopping_signals[i], &action, NULL);
    }
}

static bool records_to_standard_output(const struct request *request)
{
    for (size_t i = 0; !request->counts && i < request->output_count; i++)
        if (strcmp(request->outputs[i], "-") == 0 ||
            strcmp(request->outputs[i], "/dev/stdout") == 0)
            return true;
    return false;
}

__attribute__((noreturn)) static void run_when_released(int gate, const struct request *request,
                                                        struct setup *setup)
{
    if (records_to_standard_output(request))
        dup2(STDERR_FILENO, STDOUT_FILENO);
    bool sets_up_python;
    if (TEMP_FAILURE_RETRY(read(gate, &sets_up_python, 1)) == 1) {
        if (sets_up_python)
            setup_add_python(setup, request);
        char **words = setup_apply(setup, request);
        execvp(*words, words);
        int cause = errno;
        send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(STATUS_CANNOT_RUN);
}

static void fork_command(struct subject *subject, struct setup *setup)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        (subject->command = fork()) < 0)
        fail(subject->request->command, "cannot start a process: %s", strerror(errno));
    close(ends[!subject->command ? 0 : 1]);
    if (!subject->command)
        run_when_released(ends[1], subject->request, setup);
    subject->gate = ends[0];
    subject->status = -1;
}

static const int *awaited_pids(const struct subject *subject)
{
    return subject->command ? &subject->command : subject->request->processes.pids;
}

void subject_prepare(struct subject *subject, const struct request *request, struct setup *setup)
{
    *subject = (struct subject){request, .gate = -1};
    if (request->word_count)
        fork_command(subject, setup);
    subject->end_count = subject->command ? 1 : request->processes.count;
    if (!(subject->ends = calloc(subject->end_count, sizeof *subject->ends)))
        fail(request->command, "out of memory");
    for (size_t i = 0; i < subject->end_count; i++)
        subject->ends[i] =
            (struct pollfd){(int)syscall(SYS_pidfd_open, awaited_pids(subject)[i], 0), POLLIN};
    /* After the fork, so that the command has the limit and the signals that prec was given. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    endings_guard(EXIT_WRAPPER_FAILED);
    catch_signals(true);
    signal(SIGPIPE, SIG_IGN); /* a message that nobody reads must not cost the output */
}

static int64_t milliseconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool subject_release(struct subject *subject, bool sets_up_python)
{
    if (subject->request->milliseconds)
        subject->deadline = milliseconds_now() + subject->request->milliseconds;
    int cause;
    if (subject->gate < 0 || send(subject->gate, &sets_up_python, 1, MSG_NOSIGNAL) != 1 ||
        read(subject->gate, &cause, sizeof cause) != sizeof cause)
        return true;
    fprintf(stderr, "%s: %s: cannot run: %s\n", subject->request->command->name,
            *subject->request->words, strerror(cause));
    waitpid(subject->command, NULL, 0);
    subject->status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    return false;
}

/* A process that has ended is polled no more. */
static bool any_target_runs(struct subject *subject)
{
    bool any_runs = false;
    for (size_t i = 0; i < subject->end_count; i++) {
        struct pollfd *end = &subject->ends[i];
        if (end->revents || (kill(awaited_pids(subject)[i], 0) != 0 && errno == ESRCH))
            *end = (struct pollfd){-1};
        any_runs |= end->events != 0;
    }
    return any_runs;
}

static bool is_running(struct subject *subject, int milliseconds)
{
    poll(subject->ends, subject->end_count, milliseconds);
    if (!subject->command)
        return any_target_runs(subject);
    int status;
    if (subject->status < 0 && waitpid(subject->command, &status, WNOHANG) > 0)
        subject->status =
            WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_OF_SIGNAL + WTERMSIG(status);
    return subject->status < 0;
}

int subject_patience(const struct subject *subject)
{
    int64_t left = subject->deadline ? subject->deadline - milliseconds_now() : INT64_MAX;
    return left < 0 ? 0 : left < PATIENCE_MILLISECONDS ? (int)left : PATIENCE_MILLISECONDS;
}

bool subject_goes_on(struct subject *subject, int milliseconds)
{
    return !stopping_signal && is_running(subject, milliseconds) && !stopping_signal &&
           subject_patience(subject) > 0;
}

/* Block signals while the handlers are swapped, or one could end prec without cleaning up. */
static void hand_signals_to_guard(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    catch_signals(false);
    endings_guard(EXIT_WRAPPER_FAILED);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void subject_interrupt(struct subject *subject)
{
    if (subject->status >= 0 || subject->was_interrupted)
        return;
    subject->was_interrupted = true;
    /* Ctrl-C has reached the command too, unless that has left the group, as timeout(1) does. */
    if (!(is_from_terminal && getpgid(subject->command) == getpgrp()))
        kill(subject->command, stopping_signal ? stopping_signal : SIGTERM);
    int64_t end = milliseconds_now() + GRACE_MILLISECONDS;
    while (is_running(subject, PATIENCE_MILLISECONDS) && milliseconds_now() < end)
        continue;
}

int subject_finish(struct subject *subject)
{
    subject_interrupt(subject);
    hand_signals_to_guard();
    if (subject->status < 0) {
        fprintf(stderr, "%s: the command has not ended; sending it SIGTERM, and waiting\n",
                subject->request->command->name);
        kill(subject->command, SIGTERM);
    }
    while (subject->status < 0 && is_running(subject, PATIENCE_MILLISECONDS))
        continue;
    free(subject->ends);
    /* Ending the command when the time is up is no failure. */
    bool is_our_doing = subject->was_interrupted && !stopping_signal &&
                        subject->status == STATUS_OF_SIGNAL + SIGTERM;
    return is_our_doing ? EXIT_SUCCESS : subject->status;
}
