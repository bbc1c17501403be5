/* The program in the committed recordings: it sorts, sieves and hashes for a fraction of a second.
 * It does without the C library, so that every frame can be named from this one file. */
#include <stdbool.h>
#include <stdint.h>

#define INLINED static inline __attribute__((always_inline))
#define CALLED static __attribute__((noinline))
// clang-format off
enum { ROUNDS = 12, KEYS = 1 << 16, SIEVE = 1 << 20 };
/* The committed binary holds this file's line numbers, so no line may move. */
static uint32_t keys[KEYS];
static bool composite[SIEVE];
static volatile uint64_t result;

INLINED uint64_t rotate(uint64_t value, int bits)
{
    return value << bits | value >> (64 - bits);
}

INLINED uint64_t mix(uint64_t state, uint64_t value)
{
    return rotate((state ^ value) * 0x9e3779b97f4a7c15, 29);
}

CALLED uint64_t hash_keys(uint64_t state)
{
    for (int i = 0; i < KEYS; i++)
        state = mix(state, keys[i]);
    return state;
}

CALLED void generate_keys(uint64_t state)
{
    for (int i = 0; i < KEYS; i++) {
        state = mix(state, i);
        keys[i] = state >> 32;
    }
}

INLINED void swap(uint32_t *a, uint32_t *b)
{
    uint32_t saved = *a;
    *a = *b;
    *b = saved;
}

INLINED int partition(uint32_t *items, int count)
{
    int smaller = 0;
    for (int i = 0; i < count - 1; i++)
        if (items[i] < items[count - 1])
            swap(&items[i], &items[smaller++]);
    swap(&items[smaller], &items[count - 1]);
    return smaller;
}

CALLED void insertion_sort(uint32_t *items, int count)
{
    for (int i = 1; i < count; i++)
        for (int j = i; j > 0 && items[j] < items[j - 1]; j--)
            swap(&items[j], &items[j - 1]);
}

CALLED void quicksort(uint32_t *items, int count)
{
    if (count < 200) {
        insertion_sort(items, count);
        return;
    }
    int pivot = partition(items, count);
    quicksort(items, pivot);
    quicksort(items + pivot + 1, count - pivot - 1);
}

INLINED void strike_multiples(int prime)
{
    for (int i = 2 * prime; i < SIEVE; i += prime)
        composite[i] = true;
}

CALLED int count_primes(void)
{
    int primes = 0;
    for (int i = 2; i < SIEVE; i++) {
        if (!composite[i]) {
            strike_multiples(i);
            primes++;
        }
    }
    return primes;
}

INLINED uint64_t checksum(int passes)
{
    uint64_t state = 0;
    while (passes--)
        state = hash_keys(state);
    return state;
}

CALLED void build_index(int round)
{
    generate_keys(round + 1);
    quicksort(keys, KEYS);
    result += checksum(10);
}

CALLED void verify(void)
{
    result += count_primes() + checksum(20);
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        build_index(round);
        verify();
    }
    return 0;
}
