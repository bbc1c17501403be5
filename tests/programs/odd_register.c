/* Spins in a function whose call-frame information names a register that no processor has. */
static volatile long turns;

__attribute__((noinline)) static void spin(void)
{
    __asm__(".cfi_undefined 250000000");
    while (turns < 100000000)
        turns++;
}

int main(void)
{
    spin();
    return 0;
}
