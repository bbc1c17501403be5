/* Each to_NAME makes one call, which goes through the stub of NAME. */
#include <stdlib.h>
#include <string.h>

int to_abs(int number);
int to_atoi(const char *text);
int to_strlen(const char *text);
int to_labs(int number);
int to_chosen(void);

static int only_choice(void)
{
    return 1;
}

__attribute__((used)) static int (*choose(void))(void)
{
    return only_choice;
}

__attribute__((ifunc("choose"), visibility("hidden"))) int chosen(void);

/* A function whose address is taken too gets another kind of stub from bfd and mold. */
static long (*volatile taken)(long);

int to_abs(int number)
{
    return abs(number) + 1;
}

int to_atoi(const char *text)
{
    return atoi(text) + 1; /* NOLINT(cert-err34-c) */
}

int to_strlen(const char *text)
{
    return (int)strlen(text) + 1;
}

int to_labs(int number)
{
    return (int)labs(number) + 1;
}

int to_chosen(void)
{
    return chosen() + 1;
}

int main(int count, char **words)
{
    taken = labs;
    return to_abs(count) + to_atoi(*words) + to_strlen(*words) + to_labs(count) + to_chosen();
}
