/*
 * Linked with release.c, this moves the program's code before main starts, as servers do to get
 * huge pages. MOVE=all replaces all of the text with an anonymous copy, MOVE=front or MOVE=back
 * only half of it, and MOVE=memfd runs the whole program again from a memfd.
 */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* The linker starts the text with _init and ends it at etext. */
extern char _init[], etext[];

static void run_from_memfd(char **arguments)
{
    int program = open("/proc/self/exe", O_RDONLY), copy = memfd_create("app", MFD_CLOEXEC);
    while (sendfile(copy, program, NULL, 1 << 20) > 0)
        continue;
    unsetenv("MOVE");
    fexecve(copy, arguments, environ);
    abort();
}

static void move(uintptr_t start, uintptr_t end)
{
    size_t size = end - start;
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(copy, (void *)start, size);
    /* The kernel reports no mremap, but it does report the change of protection after it. */
    if (mprotect(copy, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0 ||
        mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == MAP_FAILED ||
        mprotect((void *)start, size, PROT_READ | PROT_EXEC) != 0)
        abort();
}

__attribute__((constructor)) static void before_main(int count, char **arguments)
{
    const char *part = getenv("MOVE");
    if (!part || !count)
        return;
    if (strcmp(part, "memfd") == 0)
        run_from_memfd(arguments);
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    uintptr_t start = (uintptr_t)_init & -page, end = ((uintptr_t)etext + page - 1) & -page;
    uintptr_t middle = (start + (end - start) / 2) & -page;
    move(strcmp(part, "back") == 0 ? middle : start, strcmp(part, "front") == 0 ? middle : end);
}
