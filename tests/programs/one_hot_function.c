/* Spends a third of a second of CPU time in `hot`, on a thread that `start` begins. */
#include <pthread.h>
#include <time.h>

static volatile unsigned sum;

__attribute__((noinline)) static void hot(void)
{
    for (unsigned i = 0; i < 2000000; i++)
        sum += i;
}

static void *start(void *result)
{
    while (clock() < CLOCKS_PER_SEC / 3)
        hot();
    return result;
}

int main(void)
{
    pthread_t thread;
    return pthread_create(&thread, NULL, start, NULL) || pthread_join(thread, NULL);
}
