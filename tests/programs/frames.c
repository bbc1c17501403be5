/*
 * Reaches code that keeps no frame in each way that a walk along frame pointers gets wrong. main
 * calls each case directly. The arguments are the number of rounds and the length of a leaf's loop.
 */
#include "frames.h"

#include <stdlib.h>
#include <string.h>

volatile long sink;
static volatile long length;
static char from[1 << 14], to[sizeof from];

KEPT void leaf(void)
{
    for (long i = length; i > 0; i--)
        sink += 3;
}

KEPT void case_leaf(void)
{
    leaf();
    sink++;
}

/* Asking for the frame's address makes it keep one. */
KEPT void brief(void)
{
    sink = (long)__builtin_frame_address(0);
}

/* Most of what it runs is the prologue and the epilogue of another function. */
KEPT void case_prologue(void)
{
    for (long i = length; i > 0; i--)
        brief();
    sink++;
}

/* Its frame takes several instructions to set up, and several to give up. */
KEPT long roomy(long a, long b)
{
    volatile char large[5000];
    large[a] = 1;
    leaf();
    return a * b + large[a];
}

KEPT void case_large_frame(void)
{
    sink += roomy(sink & 7, sink);
}

KEPT void case_memcpy(void)
{
    memcpy(to, from, 40 + (size_t)length * 64 % (sizeof from - 40));
    sink += to[0];
}

KEPT void case_library(void)
{
    library_entry(length);
    library_leaf(length);
    sink++;
}

KEPT void jumped_to(void)
{
    leaf();
    sink += 2;
}

KEPT void jumps(void)
{
    sink += 4;
    jumped_to();
}

KEPT void case_tail_call(void)
{
    jumps();
    sink++;
}

KEPT void jumps_to_leaf(void)
{
    sink += 5;
    leaf();
}

KEPT void case_tail_call_to_leaf(void)
{
    jumps_to_leaf();
    sink++;
}

KEPT void rival(void)
{
    leaf();
    sink += 6;
}

KEPT void jumps_to_either(int which)
{
    if (which)
        jumped_to();
    else
        rival();
}

KEPT void case_either_tail_call(void)
{
    jumps_to_either(length > 0);
    jumps_to_either(length < 0);
    sink++;
}

KEPT void pointed_at(void)
{
    leaf();
    sink += 7;
}

static void (*volatile framed_pointer)(void) = pointed_at, (*volatile leaf_pointer)(void) = leaf;

KEPT void case_pointer(void)
{
    framed_pointer();
    sink++;
}

KEPT void case_pointer_to_leaf(void)
{
    leaf_pointer();
    sink++;
}

/* It calls the leaf itself, and then leaves its place to a function that does so too. */
KEPT void jumps_through_pointer(void)
{
    leaf();
    framed_pointer();
}

KEPT void case_tail_call_through_pointer(void)
{
    jumps_through_pointer();
    sink++;
}

KEPT void recurse(long depth)
{
    if (depth)
        recurse(depth - 1);
    else
        leaf();
    sink += depth;
}

KEPT void case_recursion(void)
{
    recurse(2 + (length < 0));
    sink++;
}

KEPT void called_back(void)
{
    leaf();
    sink += 8;
}

KEPT void case_frameless_caller(void)
{
    keeps_no_frame(called_back);
    sink++;
}

/*
 * Both tables look like frame records. One leads to numbers, and the other to the starts of
 * functions. They are on the stack, since AArch64's walk follows no record to a lower address.
 */
KEPT void case_garbage(void)
{
    const struct {
        const void *next;
        long number;
    } numbers[2] = {{&numbers[1], 0x1234}, {NULL, 0x5678}};
    const struct {
        const void *next;
        void (*function)(void);
    } handlers[2] = {{&handlers[1], rival}, {NULL, pointed_at}};
    borrows_frame_pointer(called_back, numbers, length);
    borrows_frame_pointer(called_back, handlers, length);
    sink++;
}

int main(int count, char **words)
{
    length = strtol(words[count - 1], NULL, 10);
    for (long rounds = strtol(words[count - 2], NULL, 10); rounds > 0; rounds--) {
        case_leaf();
        case_prologue();
        case_large_frame();
        case_memcpy();
        case_library();
        case_tail_call();
        case_tail_call_to_leaf();
        case_either_tail_call();
        case_pointer();
        case_pointer_to_leaf();
        case_tail_call_through_pointer();
        case_recursion();
        case_frameless_caller();
        case_garbage();
    }
    return 0;
}
