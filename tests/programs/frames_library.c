/* The shared library of frames.c. */
#include "frames.h"

static volatile long sink;

KEPT static void private_leaf(long length)
{
    for (; length > 0; length--)
        sink += 2;
}

void library_entry(long length)
{
    private_leaf(length);
    sink++;
}

void library_leaf(long length)
{
    for (; length > 0; length--)
        sink += 3;
}
