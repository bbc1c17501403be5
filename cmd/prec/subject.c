#include "prec/subject.h"
#include "common/endings.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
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

__attribute__((noreturn)) static void run_when_released(int gate, const struct request *request)
{
    if (records_to_standard_output(request))
        dup2(STDERR_FILENO, STDOUT_FILENO);
    char byte;
    if (TEMP_FAILURE_RETRY(read(gate, &byte, 1)) == 1) {
        execvp(*request->words, request->words);
        int cause = errno;
        send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    }
    _exit(STATUS_CANNOT_RUN);
}

void subject_prepare(struct subject *subject, const struct request *request)
{
    *subject = (struct subject){request, PCONV_SCOPE_PROCESS, request->pid, -1};
    if (!request->pid) {
        int ends[2];
        if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
            (subject->pid = fork()) < 0)
            fail(request->command, "cannot start a process: %s", strerror(errno));
        close(ends[!subject->pid ? 0 : 1]);
        if (!subject->pid)
            run_when_released(ends[1], request);
        *subject =
            (struct subject){request, PCONV_SCOPE_COMMAND, subject->pid, ends[0], .status = -1};
    }
    /* After the fork, so that the command has the limit and the signals that prec was given. */
    subject->process = (int)syscall(SYS_pidfd_open, subject->pid, 0);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    endings_guard(EXIT_WRAPPER_FAILED);
    catch_signals(true);
    signal(SIGPIPE, SIG_IGN); /* a message that nobody reads must not cost the output */
}

bool subject_release(struct subject *subject)
{
    int cause;
    if (subject->gate < 0 || send(subject->gate, "", 1, MSG_NOSIGNAL) != 1 ||
        read(subject->gate, &cause, sizeof cause) != sizeof cause)
        return true;
    fprintf(stderr, "%s: %s: cannot run: %s\n", subject->request->command->name,
            *subject->request->words, strerror(cause));
    waitpid(subject->pid, NULL, 0);
    subject->status = cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
    return false;
}

static bool is_running(struct subject *subject, int milliseconds)
{
    bool has_ended = poll(&(struct pollfd){subject->process, POLLIN}, 1, milliseconds) > 0;
    if (subject->scope == PCONV_SCOPE_PROCESS)
        return !has_ended && (kill(subject->pid, 0) == 0 || errno != ESRCH);
    int status;
    if (subject->status < 0 && waitpid(subject->pid, &status, WNOHANG) > 0)
        subject->status =
            WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_OF_SIGNAL + WTERMSIG(status);
    return subject->status < 0;
}

bool subject_goes_on(struct subject *subject, int milliseconds)
{
    return !stopping_signal && is_running(subject, milliseconds) && !stopping_signal;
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

int subject_finish(struct subject *subject)
{
    hand_signals_to_guard();
    /* Ctrl-C has reached the command too, unless that has left the group, as timeout(1) does. */
    if (subject->status < 0 && !(is_from_terminal && getpgid(subject->pid) == getpgrp()))
        kill(subject->pid, stopping_signal ? stopping_signal : SIGTERM);
    for (int waited = 0; subject->status < 0 && is_running(subject, PATIENCE_MILLISECONDS);
         waited += PATIENCE_MILLISECONDS) {
        if (waited == GRACE_MILLISECONDS) {
            fprintf(stderr, "%s: the command has not ended; sending it SIGTERM, and waiting\n",
                    subject->request->command->name);
            kill(subject->pid, SIGTERM);
        }
    }
    return subject->status;
}
