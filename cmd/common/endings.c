#include "common/endings.h"

#include <errno.h>
#include <libconvert/libconvert.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *_Atomic own_file;
static _Atomic bool is_ending;
static int status_without_memory;

static void clean_up(void)
{
    pconv_abandon_outputs();
    const char *path = own_file;
    if (path)
        unlink(path);
}

static void end_by_signal(int number)
{
    /* libdw and libarchive use some of their allocations unchecked. */
    bool lacks_memory = (number == SIGSEGV || number == SIGABRT) && errno == ENOMEM;
    is_ending = true;
    clean_up();
    if (lacks_memory) {
        const char *parts[] = {program_invocation_short_name, ": out of memory\n"};
        for (size_t i = 0; i < 2 && write(STDERR_FILENO, parts[i], strlen(parts[i])) >= 0;)
            i++;
        _exit(status_without_memory);
    }
    signal(number, SIG_DFL);
    raise(number);
}

void endings_yield(void)
{
    while (is_ending)
        pause();
}

/* Unlike SIG_IGN, a handler is not passed on to the programs that this one runs. */
static void do_nothing(int number)
{
    (void)number;
}

void endings_guard(int failure_status)
{
    status_without_memory = failure_status;
    static const int ending[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                 SIGXCPU, SIGXFSZ, SIGSEGV, SIGABRT};
    for (size_t i = 0; i < sizeof ending / sizeof *ending; i++) {
        struct sigaction old,
            action = {.sa_handler = ending[i] == SIGXFSZ ? do_nothing : end_by_signal};
        sigfillset(&action.sa_mask);
        if (sigaction(ending[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(ending[i], &action, NULL);
    }
    atexit(clean_up);
}

void endings_remove_too(const char *path)
{
    own_file = path;
}
