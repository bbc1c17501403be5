/*
 * A CPU profiler for one command and its threads: BPF counts stacks, and libconvert names them.
 * It needs Linux 5.13, and root or CAP_BPF with CAP_PERFMON. The command needs frame pointers.
 *
 *     clang -target bpf -O2 -g -idirafter /usr/include/$(uname -m)-linux-gnu -c profiler.bpf.c
 *     cc profiler.c -lconvert -lbpf -o profiler
 *     ./profiler profiler.bpf.o out.pprof COMMAND [ARGUMENT]...
 */
#include "profiler.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <inttypes.h>
#include <libconvert/libconvert.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PERIOD 1000000 /* nanoseconds of CPU time between samples */
#define EXIT_FORBIDDEN 77

static void fail(const char *what, int number, bool is_forbidden)
{
    fprintf(stderr, "profiler: %s: %s\n", what, strerror(number));
    _exit(is_forbidden ? EXIT_FORBIDDEN : EXIT_FAILURE);
}

static void check(pconv_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "profiler: %s\n", pconv_error_get_message(error));
    _exit(EXIT_FAILURE);
}

static int64_t now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static struct bpf_object *load_program(const char *path)
{
    struct bpf_object *object = bpf_object__open_file(path, NULL);
    if (libbpf_get_error(object))
        fail(path, (int)-libbpf_get_error(object), false);
    int number = -bpf_object__load(object);
    if (number)
        fail("cannot load the BPF program", number, number == EPERM || number == ENOSYS);
    return object;
}

/* The child waits for a byte, so that no sample is missed and it never runs unwatched. */
static pid_t start_child(char **command, int *gate)
{
    int ends[2];
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0)
        fail("cannot start a process", errno, false);
    if (child == 0) {
        char byte;
        close(ends[1]);
        if (read(ends[0], &byte, 1) != 1)
            _exit(EXIT_FAILURE);
        close(ends[0]);
        execvp(command[0], command);
        fail(command[0], errno, false);
    }
    close(ends[0]);
    *gate = ends[1];
    return child;
}

/* The event belongs to the child, so no other process is ever sampled. */
static int attach(struct bpf_object *object, pid_t child)
{
    struct perf_event_attr clock = {
        .size = sizeof clock,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = PERIOD,
        .disabled = 1,
        .enable_on_exec = 1,
        .inherit = 1,
        .inherit_thread = 1,
    };
    int event = (int)syscall(SYS_perf_event_open, &clock, child, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0)
        fail("cannot open cpu-clock", errno, errno == EACCES || errno == EPERM || errno == ENOSYS);
    int program = bpf_program__fd(bpf_object__find_program_by_name(object, "count_stack"));
    if (ioctl(event, PERF_EVENT_IOC_SET_BPF, program) != 0)
        fail("cannot attach the BPF program", errno, false);
    return event;
}

/* Mappings vanish with their process, so they are read while it runs. Returns its exit status. */
static int follow(pconv_builder *builder, pid_t child)
{
    int status = 0;
    for (useconds_t pause = 2000; waitpid(child, &status, WNOHANG) == 0;) {
        usleep(pause);
        pause += pause < 500000 ? pause / 2 : 0;
        /* This fails once the child has ended, which leaves the mappings of the time before. */
        pconv_error_free(pconv_builder_read_process(builder, child));
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static size_t read_stack(pconv_builder *builder, int stacks, int id, uint64_t *addresses)
{
    if (id >= 0 && bpf_map_lookup_elem(stacks, &id, addresses) == 0)
        return MOST_FRAMES; /* the builder stops at the zeros that pad it */
    /* EFAULT only says that the sample has no stack on this side. */
    if (id != -EFAULT)
        check(pconv_builder_note_damage(builder, "some stacks did not fit into the BPF map"));
    return 0;
}

static void add_samples(pconv_builder *builder, struct bpf_object *object, pid_t child)
{
    int counts = bpf_object__find_map_fd_by_name(object, "counts");
    int stacks = bpf_object__find_map_fd_by_name(object, "stacks");
    struct stack_key key;
    for (void *last = NULL; bpf_map_get_next_key(counts, last, &key) == 0; last = &key) {
        uint64_t kernel[MOST_FRAMES], user[MOST_FRAMES];
        pconv_raw_sample sample = {
            .size = sizeof sample,
            .pid = child,
            .tid = -1,
            .comm = key.comm,
            .kernel = kernel,
            .user = user,
            .kernel_depth = read_stack(builder, stacks, key.kernel, kernel),
            .user_depth = read_stack(builder, stacks, key.user, user),
        };
        if (bpf_map_lookup_elem(counts, &key, &sample.value) != 0)
            fail("cannot read a count", errno, false);
        check(pconv_builder_add_sample(builder, &sample));
    }
}

static pconv_error *print_gap(void *stream, const pconv_gap *gap)
{
    fprintf(stream, "profiler: %" PRIu64 " frames %s in %s: %s\n", gap->frames,
            gap->were_dropped ? "dropped" : "unnamed", gap->module ? gap->module : "no module",
            gap->reason);
    return NULL;
}

int main(int count, char **words)
{
    if (count < 4) {
        fputs("usage: profiler profiler.bpf.o OUTPUT COMMAND [ARGUMENT]...\n", stderr);
        return 2;
    }
    struct bpf_object *object = load_program(words[1]);
    /* An agent would keep the cache for all its life, and make a builder for each interval. */
    pconv_cache *cache;
    pconv_builder *builder;
    check(pconv_cache_new(0, &cache));
    check(pconv_builder_new(NULL, cache, &builder));
    check(pconv_builder_set_event(builder, "cpu", "nanoseconds", PERIOD));

    int gate;
    pid_t child = start_child(words + 3, &gate);
    int event = attach(object, child);
    int64_t start = now(CLOCK_REALTIME), began = now(CLOCK_MONOTONIC);
    if (write(gate, "", 1) != 1)
        fail("cannot release the child", errno, false);
    int status = follow(builder, child);
    pconv_builder_set_capture(builder, start, now(CLOCK_MONOTONIC) - began);
    close(event);

    pconv_profile *profile;
    add_samples(builder, object, child);
    check(pconv_builder_finish(builder, &profile));
    check(pconv_profile_write(profile, words[2], NULL));
    fputs(pconv_report_text(pconv_profile_report(profile), PCONV_DETAIL_BRIEF), stderr);
    check(pconv_profile_each_gap(profile, print_gap, stderr));
    pconv_profile_free(profile);
    pconv_cache_free(cache);
    bpf_object__close(object);
    return status;
}
