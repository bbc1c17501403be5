/* What the BPF program and its loader share. */
#pragma once

#define MOST_FRAMES 127
#define MOST_STACKS 16384

struct stack_key {
    int kernel, user; /* ids in the map of stacks, or negative error numbers */
    char comm[16];
};
