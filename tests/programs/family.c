/*
 * A server that forks a worker every few milliseconds, until it has COUNT. Each waits for the end
 * of standard input, touches 1,000 pages, spins for 20 ms, and ends.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void serve(void)
{
    const size_t pages = 1000, page = (size_t)sysconf(_SC_PAGESIZE);
    char byte, *memory = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED || read(STDIN_FILENO, &byte, 1) < 0)
        _exit(1);
    madvise(memory, pages * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1;
    for (clock_t end = clock() + CLOCKS_PER_SEC / 50; clock() < end;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    _exit(0);
}

int main(int count, char **words)
{
    for (long left = count > 1 ? strtol(words[1], NULL, 10) : 1; left; left--) {
        if (!fork())
            serve();
        usleep(3000);
    }
    while (wait(NULL) > 0)
        continue;
    return 0;
}
