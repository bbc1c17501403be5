/* Counts the stacks that a perf event interrupts. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "profiler.h"

struct {
    __uint(type, BPF_MAP_TYPE_STACK_TRACE);
    __uint(max_entries, MOST_STACKS);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, MOST_FRAMES * sizeof(__u64));
} stacks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, MOST_STACKS);
    __type(key, struct stack_key);
    __type(value, __u64);
} counts SEC(".maps");

SEC("perf_event")
int count_stack(void *context)
{
    struct stack_key key = {
        .kernel = bpf_get_stackid(context, &stacks, 0),
        .user = bpf_get_stackid(context, &stacks, BPF_F_USER_STACK),
    };
    bpf_get_current_comm(key.comm, sizeof key.comm);
    __u64 zero = 0;
    bpf_map_update_elem(&counts, &key, &zero, BPF_NOEXIST);
    __u64 *count = bpf_map_lookup_elem(&counts, &key);
    if (count)
        __sync_fetch_and_add(count, 1);
    return 0;
}

/* The kernel offers bpf_get_stackid only to programs that declare a GPL-compatible licence. */
char licence[] SEC("license") = "Dual BSD/GPL";
