/* libFuzzer's entry. It passes over options with two dashes, so --target=NAME chooses. */
#include "targets.h"

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const struct target *target;

int LLVMFuzzerInitialize(int *count, char ***words)
{
    const char *name = "";
    for (int i = 1; i < *count; i++)
        if (starts_with((*words)[i], "--target="))
            name = (*words)[i] + strlen("--target=");
    target = target_named(name);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target_try(target, bytes, size);
    return 0;
}
