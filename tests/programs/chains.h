/* Inline functions in a file of their own, so that a chain's frames differ in file too. */
#ifndef CHAINS_H
#define CHAINS_H

#define INLINED static inline __attribute__((always_inline))
#define CALLED __attribute__((noinline))

extern volatile unsigned sink;

unsigned other_unit(unsigned value);

INLINED unsigned innermost(unsigned value)
{
    sink = value;
    return value * 31 + sink;
}

INLINED unsigned middle(unsigned value)
{
    for (unsigned i = 0; i < sink; i++) {
        unsigned scoped = innermost(value + i);
        value ^= scoped >> 3;
    }
    return innermost(value);
}

/* A function for --gc-sections to discard. Its debug information stays behind at address 0, and
 * is long enough to lie over all the live code. */
#define TIMES_4(code) code code code code
#define DISCARDED(name)                                                 \
    void name(void)                                                     \
    {                                                                   \
        TIMES_4(TIMES_4(TIMES_4(__asm__(".skip 256"); innermost(1);))); \
    }

#endif
