/* Reaches probed() 7 times by one way and 3 times by another, for tools that count stacks at a
 * probe. Copies its mappings to the file that is its argument. */
#include <stdio.h>

static volatile unsigned sink;

void probed(void)
{
    sink++;
}

/* A probe fires before its function has a frame, so only newer kernels see this caller. */
static void relay(void)
{
    probed();
}

static void often(void)
{
    for (int i = 0; i < 7; i++)
        relay();
}

static void seldom(void)
{
    for (int i = 0; i < 3; i++)
        relay();
}

int main(int count, char **arguments)
{
    often();
    seldom();
    if (count != 2 || !freopen("/proc/self/maps", "r", stdin))
        return 1;
    FILE *copy = fopen(arguments[1], "w");
    if (!copy)
        return 1;
    for (int byte; (byte = getchar()) != EOF;)
        fputc(byte, copy);
    return fclose(copy) != 0;
}
