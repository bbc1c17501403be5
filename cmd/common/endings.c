#include "common/endings.h"

#include <libconvert/libconvert.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const char *_Atomic own_file;

static void clean_up(void)
{
    pconv_abandon_outputs();
    const char *path = own_file;
    if (path)
        unlink(path);
}

static void end_by_signal(int number)
{
    clean_up();
    signal(number, SIG_DFL);
    raise(number);
}

/* Unlike SIG_IGN, a handler is not passed on to the programs that this one runs. */
static void do_nothing(int number)
{
    (void)number;
}

void endings_guard(void)
{
    static const int ending[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU, SIGXFSZ};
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
    atexit(clean_up);
}
