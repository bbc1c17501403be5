/*
 * Prints its mappings, registers and stack from a known depth, as a sample of --call-graph dwarf
 * would hold them. With the argument "signal" it does so from a signal handler.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <link.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

static uint64_t registers[33]; /* in perf's order */
static unsigned char stack[1 << 15];
static size_t stack_size;
static const char *stack_end;
static void *sort_returns_to;
static volatile int sink = 3;

KEPT void take_snapshot(void)
{
#ifdef __x86_64__
    __asm__ volatile(
        "mov %%rbx, 8(%0); mov %%rbp, 48(%0); mov %%rsp, 56(%0);"
        "mov %%r12, 128(%0); mov %%r13, 136(%0); mov %%r14, 144(%0); mov %%r15, 152(%0);"
        "lea 0(%%rip), %%rcx; mov %%rcx, 64(%0)"
        :
        : "a"(registers)
        : "rcx", "memory");
    const volatile unsigned char *top = (unsigned char *)registers[7];
#else
    __asm__ volatile("stp x19, x20, [%0, 152]; stp x29, x30, [%0, 232];"
                     "mov x9, sp; adr x10, .; stp x9, x10, [%0, 248]"
                     :
                     : "r"(registers)
                     : "x9", "x10", "memory");
    const volatile unsigned char *top = (unsigned char *)registers[31];
#endif
    for (; top + stack_size < (const unsigned char *)stack_end && stack_size < sizeof stack;
         stack_size++)
        stack[stack_size] = top[stack_size];
}

INLINED void inner(void)
{
    take_snapshot();
    sink++;
}

INLINED void outer(int rounds)
{
    for (int i = 0; i < rounds; i++)
        if (sink == 3)
            inner();
        else if (sink > 100)
            abort();
}

/* GCC has to read this frame's address from memory. */
KEPT void realigned(int size)
{
    volatile char varying[size];
    _Alignas(64) volatile char aligned[64];
    varying[0] = aligned[0] = 1;
    outer(size);
    sink += varying[0] + aligned[0];
}

int compare(const void *a, const void *b)
{
    realigned(sink);
    return *(const int *)a - *(const int *)b;
}

KEPT void sort(int unused)
{
    int numbers[] = {2, unused};
    sort_returns_to = __builtin_return_address(0);
    qsort(numbers, 2, sizeof *numbers, compare);
    sink += numbers[0];
}

static int print_mappings(struct dl_phdr_info *file, size_t size, void *program)
{
    (void)size;
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
         part++) {
        uint64_t start = file->dlpi_addr + part->p_vaddr, lead = start % 4096;
        if (part->p_type == PT_LOAD && (part->p_flags & PF_X))
            printf("map %lx %lx %lx %s\n", start - lead,
                   (lead + part->p_memsz + 4095) / 4096 * 4096, part->p_offset - lead,
                   *file->dlpi_name ? file->dlpi_name : (char *)program);
    }
    return 0;
}

int main(int count, char **words)
{
    stack_end = (char *)words;
    if (count > 1 && signal(SIGUSR1, sort) != SIG_ERR)
        raise(SIGUSR1);
    else
        sort(1);
    dl_iterate_phdr(print_mappings, words[0]);
    printf("return %p\nregisters", sort_returns_to);
    for (size_t i = 0; i < sizeof registers / sizeof *registers; i++)
        printf(" %lx", registers[i]);
    printf("\nstack ");
    for (size_t i = 0; i < stack_size; i++)
        printf("%02x", stack[i]);
    return puts("") < 0;
}
