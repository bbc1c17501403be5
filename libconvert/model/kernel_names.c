#include "model/kernel_names.h"

bool kernel_name_is_entry(const char *name)
{
    static const char *const entries[] = {
        "entry_SYS",
        "entry_INT80",
        "ret_from_",
        "asm_",
        "secondary_startup",
        "common_startup",
        "__secondary_switched",
        "__primary_switched",
        "el0_",
        "el0t_",
        "el1h_",
        "system_call",
        "tracesys",
        "start_secondary",
        "x86_64_start_kernel",
    };
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (starts_with(name, entries[i]))
            return true;
    return false;
}

bool kernel_name_is_tracers(const char *name)
{
    /* A BPF program's name has a tag in hex after the prefix, unlike bpf_prog_load. */
    bool is_program = starts_with(name, "bpf_prog_") &&
                      strspn(name + strlen("bpf_prog_"), "0123456789abcdef") >= 8;
    return is_program || strstr(name, "bpf_trace_") || starts_with(name, "bpf_get_stack") ||
           starts_with(name, "bpf_trampoline_") || starts_with(name, "perf_trace_") ||
           starts_with(name, "__traceiter_") || same_text(name, "trace_call_bpf");
}
