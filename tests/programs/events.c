/* Causes known numbers of events. The first argument says which. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noinline))

static volatile long sink;

KEPT static void touch_pages(long count)
{
    long page = sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, count * page, MADV_NOHUGEPAGE);
    for (long i = 0; i < count; i++)
        memory[i * page] = 1;
}

KEPT static void burn(long milliseconds)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (int i = 0; i < 200000; i++)
            sink += i;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 <
             milliseconds);
}

KEPT static void nap(long times)
{
    while (times--)
        usleep(2000);
}

/* Waits for the end of its input, then works. */
KEPT static void *serve(void *name)
{
    char byte;
    prctl(PR_SET_NAME, name);
    if (write(STDOUT_FILENO, "+", 1) == 1 && read(STDIN_FILENO, &byte, 1) == 0) {
        touch_pages(1000);
        burn(100);
    }
    return NULL;
}

/* As a container's default filter does. */
static void forbid_perf_events(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
}

int main(int count, char **words)
{
    if (count > 2 && strcmp(words[1], "confine") == 0) {
        forbid_perf_events();
        return execv(words[2], words + 2);
    }
    if (count == 2 && strcmp(words[1], "serve") == 0) {
        pthread_t threads[20];
        for (int i = 0; i < 20; i++)
            pthread_create(&threads[i], NULL, serve, "early");
        /* The threads outlive the main one. */
        pthread_exit(NULL);
    }
    touch_pages(5000);
    nap(100);
    burn(300);
    for (int i = 0; i < 777; i++)
        syscall(SYS_getppid);
    return 0;
}
