// Programs whose answers are known. The first argument says which.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <pthread.h>
#include <unistd.h>
#include <vector>

#define KEPT extern "C" __attribute__((noinline))

static volatile long sink;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

// Nearly all of its time is in the standard library's code, inlined into one line.
KEPT void add_up()
{
    std::vector<long> numbers(1 << 14, +sink);
    for (int round = 0; round < 12000; round++)
        sink = std::accumulate(numbers.begin(), numbers.end(), sink); // the hot line
}

KEPT void spin(long rounds)
{
    for (long value = 1; rounds--;)
        sink = value = value * 31 % 1000003;
}

KEPT void wait_for_lock()
{
    pthread_mutex_lock(&lock);
    pthread_mutex_unlock(&lock);
    sink = 0;
}

KEPT void *spin_then_wait(void *)
{
    pthread_setname_np(pthread_self(), "waiter");
    spin(3000000);
    wait_for_lock();
    return nullptr;
}

KEPT void parse(long rounds)
{
    spin(rounds);
    sink = 1;
}

KEPT void render(long rounds)
{
    spin(rounds);
    sink = 2;
}

int main(int count, char **words)
{
    if (count == 2 && std::strcmp(words[1], "line") == 0)
        add_up();
    if (count == 2 && std::strcmp(words[1], "wait") == 0) {
        pthread_t waiter;
        pthread_mutex_lock(&lock);
        pthread_create(&waiter, nullptr, spin_then_wait, nullptr);
        usleep(600000);
        pthread_mutex_unlock(&lock);
        pthread_join(waiter, nullptr);
    }
    // "work PARSE RENDER": how much each does, in percent.
    for (int round = 0; count == 4 && round < 40; round++) {
        parse(5000 * std::atol(words[2]));
        render(5000 * std::atol(words[3]));
    }
}
