#include "symbols/elf/library.h"

#include <elfutils/libdw.h>
#include <errno.h>
#include <libintl.h>
#include <pthread.h>

static void start_libelf(void)
{
    elf_version(EV_CURRENT);
}

void elf_library_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_libelf);
}

void elf_library_watch_memory(void)
{
    elf_errno();
    errno = 0;
}

/* libelf and libdw keep their error codes private, so compare the message. */
static bool says_no_memory(const char *message)
{
    return message && same_text(message, dgettext("elfutils", "out of memory"));
}

pconv_error *elf_library_check_memory(pconv_error *error)
{
    /* malloc also leaves ENOMEM behind when its heap cannot grow and it succeeds in another way. */
    if (errno != ENOMEM ||
        !(says_no_memory(elf_errmsg(elf_errno())) || says_no_memory(dwarf_errmsg(dwarf_errno()))))
        return error;
    pconv_error_free(error);
    return error_no_memory();
}
