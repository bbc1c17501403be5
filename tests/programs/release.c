/*
 * One program in several builds. RELEASE starts the names of its functions, and PADDING bytes of
 * code before them move them; TAIL bytes follow them. It works once, or with an argument once for
 * each line of its input.
 */
#include <time.h>
#include <unistd.h>

#define JOIN(release, name) release##_##name
#define NAME_IN(release, name) JOIN(release, name)
#define NAME(name) NAME_IN(RELEASE, name)
#define QUOTE(number) #number
#define TEXT(number) QUOTE(number)

#ifdef PADDING
__asm__(".text\n.fill " TEXT(PADDING) ", 1, 0\n");
#endif
#ifdef TAIL
__asm__(".text 1\n.fill " TEXT(TAIL) ", 1, 0\n.text\n");
#endif

static volatile unsigned sum;

static void NAME(inner)(void)
{
    for (unsigned i = 0; i < 500000; i++)
        sum += i;
}

static void NAME(middle)(void)
{
    NAME(inner)();
}

static void NAME(outer)(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 16; clock() < end;)
        NAME(middle)();
}

int main(int count, char **arguments)
{
    char line_end;
    if (count == 1)
        NAME(outer)();
    while (count > 1 && write(1, "\n", 1) == 1 && read(0, &line_end, 1) == 1)
        NAME(outer)();
    return !arguments;
}
