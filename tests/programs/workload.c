/* The program in live recordings: a thread and a forked child spin beside the main thread, which
 * then spends time in the vDSO and the kernel. Each phase runs for a set CPU time. */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CALLED static __attribute__((noinline))

static volatile unsigned sink;

CALLED void spin(void)
{
    for (unsigned i = 0; i < 100000; i++)
        sink += i;
}

CALLED void read_clock(void)
{
    struct timespec now;
    for (int i = 0; i < 1000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

CALLED void enter_kernel(void)
{
    for (int i = 0; i < 1000; i++)
        sink += getppid();
}

CALLED long cpu_milliseconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

CALLED void repeat(void (*work)(void))
{
    for (long end = cpu_milliseconds() + 25; cpu_milliseconds() < end;)
        work();
}

CALLED void *in_thread(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    repeat(spin);
    return unused;
}

CALLED void in_child(void)
{
    repeat(spin);
}

int main(void)
{
    if (fork() == 0) {
        in_child();
        return 0;
    }
    pthread_t thread;
    if (pthread_create(&thread, NULL, in_thread, NULL))
        return 1;
    repeat(spin);
    repeat(read_clock);
    repeat(enter_kernel);
    pthread_join(thread, NULL);
    return wait(NULL) < 0;
}
