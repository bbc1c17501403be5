/* Counts the stacks at a probe, into maps with BTF and without, by address and by build id. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#define DEPTH 8

struct key {
    __u32 pid;
    __s32 user_stack_id, kern_stack_id;
    char comm[16];
};

#define STACKS(name, frame, flags)                 \
    struct {                                       \
        __uint(type, BPF_MAP_TYPE_STACK_TRACE);    \
        __uint(max_entries, 16384);                \
        __uint(map_flags, flags);                  \
        __uint(key_size, 4);                       \
        __uint(value_size, sizeof(frame) * DEPTH); \
    } name SEC(".maps")

#define COUNTS(name, kind)       \
    struct {                     \
        __uint(type, kind);      \
        __uint(max_entries, 16); \
        __type(key, struct key); \
        __type(value, __u64);    \
    } name SEC(".maps")

STACKS(stacks, __u64, 0);
STACKS(id_stacks, struct bpf_stack_build_id, BPF_F_STACK_BUILD_ID);
COUNTS(counts, BPF_MAP_TYPE_HASH);
COUNTS(cpu_counts, BPF_MAP_TYPE_PERCPU_HASH);
COUNTS(id_counts, BPF_MAP_TYPE_HASH);

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(max_entries, 16);
    __uint(key_size, sizeof(struct key));
    __uint(value_size, 8);
} bare_counts SEC(".maps");

static __always_inline void add_one(void *map, const struct key *key)
{
    __u64 one = 1, *count = bpf_map_lookup_elem(map, key);
    if (count)
        ++*count;
    else
        bpf_map_update_elem(map, key, &one, BPF_ANY);
}

SEC("uprobe")
int count(void *context)
{
    struct key key = {bpf_get_current_pid_tgid() >> 32,
                      (__s32)bpf_get_stackid(context, &stacks, BPF_F_USER_STACK),
                      (__s32)bpf_get_stackid(context, &stacks, 0)};
    bpf_get_current_comm(key.comm, sizeof key.comm);
    add_one(&counts, &key);
    add_one(&cpu_counts, &key);
    add_one(&bare_counts, &key);
    key.user_stack_id = (__s32)bpf_get_stackid(context, &id_stacks, BPF_F_USER_STACK);
    add_one(&id_counts, &key);
    return 0;
}

/* The kernel gives stacks only to programs that say this. */
char terms[] SEC("license") = "Dual BSD/GPL";
