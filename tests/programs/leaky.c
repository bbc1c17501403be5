/* Leaks 20 MB in `leak` between two dumps of the heap, while `keep` and `churn` do not grow. */
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>

static void *volatile kept;

__attribute__((noinline)) static void keep(void)
{
    for (int i = 0; i < 3000; i++)
        kept = malloc(10000);
}

__attribute__((noinline)) static void leak(void)
{
    for (int i = 0; i < 2000; i++)
        kept = malloc(10000);
}

__attribute__((noinline)) static void churn(void)
{
    while (clock() < CLOCKS_PER_SEC / 4)
        for (int i = 0; i < 10000; i++)
            free(kept = malloc(300));
}

static void dump(void)
{
    void (*of_tcmalloc)(const char *) = (void (*)(const char *))dlsym(NULL, "HeapProfilerDump");
    int (*of_jemalloc)(const char *, void *, void *, void *, size_t) =
        (int (*)(const char *, void *, void *, void *, size_t))dlsym(NULL, "mallctl");
    if (of_tcmalloc)
        of_tcmalloc("asked");
    if (of_jemalloc)
        of_jemalloc("prof.dump", NULL, NULL, NULL, 0);
}

int main(void)
{
    keep();
    dump();
    leak();
    churn();
    dump();
    return 0;
}
