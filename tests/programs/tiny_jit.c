/*
 * A JIT for x86-64 that reuses and moves its code, and describes it in ./jit-PID.dump.
 * Each piece of code runs under a C function of its own, so a stack shows what its leaf has to be.
 * The code uses rbp for its own ends, and only its unwinding record leads to its caller.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 150000000

/* push %rbp; mov %rsp,%rbp (or xor %rbp,%rbp); 1: dec %rdi; jnz 1b; pop %rbp; ret */
static uint8_t code[16] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};

/* A CIE, and an FDE for code that lies right before it; then room for .eh_frame_hdr. */
static const uint8_t unwinding[72] = {
    20, 0, 0,    0, 0, 0,    0,    0,  1,    'z', 'R',  0,    1, 0x78, 16,   1,    0x1b, 0x0c,
    7,  8, 0x90, 1, 0, 0,    24,   0,  0,    0,   28,   0,    0, 0,    0xd0, 0xff, 0xff, 0xff,
    16, 0, 0,    0, 0, 0x41, 0x0e, 16, 0x86, 2,   0x49, 0x0e, 8, 0,    0,    0,
};

static FILE *dump;

static void put(const void *bytes, size_t size)
{
    if (fwrite(bytes, size, 1, dump) != 1)
        abort();
}

static void begin(uint32_t type, size_t size)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    put((uint32_t[]){type, 16 + size}, 8);
    put(&(uint64_t){now.tv_sec * UINT64_C(1000000000) + now.tv_nsec}, 8);
}

static void load(uint8_t *at, const char *name, uint64_t index, uint32_t line)
{
    uint64_t address = (uintptr_t)memcpy(at, code, sizeof code);
    begin(2, 32 + sizeof "tiny.src");
    put((uint64_t[]){address, 1, address}, 24);
    put((uint32_t[]){line, 0}, 8);
    put("tiny.src", sizeof "tiny.src");
    begin(4, 24 + sizeof unwinding);
    put((uint64_t[]){sizeof unwinding, 20, 0}, 24);
    put(unwinding, sizeof unwinding);
    begin(0, 40 + strlen(name) + 1 + sizeof code);
    put((uint32_t[]){getpid(), getpid()}, 8);
    put((uint64_t[]){address, address, sizeof code, index}, 32);
    put(name, strlen(name) + 1);
    put(code, sizeof code);
}

static void move(uint8_t *from, uint8_t *to, uint64_t index)
{
    memcpy(to, from, sizeof code);
    begin(1, 48);
    put((uint32_t[]){getpid(), getpid()}, 8);
    put((uint64_t[]){(uintptr_t)to, (uintptr_t)from, (uintptr_t)to, sizeof code, index}, 40);
}

#define CALLER(name)                                        \
    __attribute__((noinline)) static void name(uint8_t *at) \
    {                                                       \
        ((void (*)(long))at)(ROUNDS);                       \
    }

CALLER(call_first)
CALLER(call_second)
CALLER(call_moved_second)
CALLER(call_third)

int main(int count, char **words)
{
    if (count > 1 && strcmp(words[1], "--no-frame-pointer") == 0)
        memcpy(code + 1, (uint8_t[]){0x48, 0x31, 0xed}, 3);
    char name[32];
    snprintf(name, sizeof name, "jit-%d.dump", getpid());
    uint8_t *memory =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!(dump = fopen(name, "w+e")) || memory == MAP_FAILED ||
        mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
        return 1;
    put((uint32_t[]){0x4A695444, 1, 40, 62, 0, getpid(), 0, 0, 0, 0}, 40);

    load(memory, "first", 1, 10);
    call_first(memory);
    load(memory, "second", 2, 20);
    call_second(memory);
    move(memory, memory + 256, 2);
    load(memory, "third", 3, 30);
    call_moved_second(memory + 256);
    call_third(memory);
    return fclose(dump);
}
