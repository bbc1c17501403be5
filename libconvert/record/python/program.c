#include "record/python/program.h"

#include "base/dynamic_library.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The Makefile leaves this empty if there is no Clang or no libbpf. */
#include "python_walk.inc"

#ifdef PYTHON_WALK
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

/* clang-format off */
#define LIBBPF_FUNCTIONS(X)                                                                 \
    X(libbpf_set_print) X(libbpf_get_error)                                                 \
    X(bpf_object__open_mem) X(bpf_object__load) X(bpf_object__close)                        \
    X(bpf_object__find_program_by_name) X(bpf_program__fd)                                  \
    X(bpf_object__find_map_fd_by_name) X(bpf_map_update_elem)
/* clang-format on */

#if LIBBPF_MAJOR_VERSION >= 1
#define LIBBPF "libbpf.so.1"
#else
#define LIBBPF "libbpf.so.0"
#endif

struct python_program {
    struct {
        LIBBPF_FUNCTIONS(DYNAMIC_MEMBER)
    } libbpf;
    struct bpf_object *object;
    VEC(int) outputs;
};

static pconv_error *explain_failure(int cause)
{
    if (cause == EPERM)
        return error_new(PCONV_ERROR_SYSTEM, "that takes root, or CAP_BPF and CAP_PERFMON");
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        return error_new(PCONV_ERROR_SYSTEM, "that takes a kernel that was built with BTF");
    errno = cause;
    return error_from_errno("the kernel refuses the BPF program, which needs Linux 5.8");
}

static pconv_error *load(struct python_program *program)
{
    static const unsigned char object[] __attribute__((aligned(8))) = {PYTHON_WALK};
    static const char *const names[] = {LIBBPF_FUNCTIONS(DYNAMIC_NAME)};
    TRY(dynamic_load(LIBBPF, names, COUNT_OF(names), &program->libbpf));
    libbpf_print_fn_t callers_print = program->libbpf.libbpf_set_print(NULL);
    struct bpf_object *opened = program->libbpf.bpf_object__open_mem(object, sizeof object, NULL);
    int failure = (int)program->libbpf.libbpf_get_error(opened);
    if (!failure)
        failure = program->libbpf.bpf_object__load(program->object = opened);
    program->libbpf.libbpf_set_print(callers_print);
    return failure ? explain_failure(-failure) : NULL;
}

pconv_error *python_program_load(struct python_program **loaded)
{
    struct python_program *program = calloc(1, sizeof *program);
    TRY_ALLOC(program);
    pconv_error *error = load(program);
    if (error)
        python_program_destroy(program);
    else
        *loaded = program;
    return error;
}

void python_program_destroy(struct python_program *program)
{
    if (!program)
        return;
    VEC_EACH (fd, &program->outputs)
        close(*fd);
    free(program->outputs.items);
    if (program->object)
        program->libbpf.bpf_object__close(program->object);
    free(program);
}

int python_program_fd(const struct python_program *program)
{
    return program->libbpf.bpf_program__fd(
        program->libbpf.bpf_object__find_program_by_name(program->object, "walk_python"));
}

static int update(const struct python_program *program, const char *map, const void *key,
                  const void *value)
{
    return program->libbpf.bpf_map_update_elem(
        program->libbpf.bpf_object__find_map_fd_by_name(program->object, map), key, value, BPF_ANY);
}

#else

struct python_program {
    VEC(int) outputs;
};

pconv_error *python_program_load(struct python_program **loaded)
{
    (void)loaded;
    return error_new(PCONV_ERROR_SYSTEM, "prec was built without Clang or libbpf");
}

void python_program_destroy(struct python_program *program)
{
    (void)program;
}

int python_program_fd(const struct python_program *program)
{
    (void)program;
    return -1;
}

static int update(const struct python_program *program, const char *map, const void *key,
                  const void *value)
{
    (void)program, (void)map, (void)key, (void)value;
    return -1;
}

#endif

/* These events are open for a whole CPU, but carry only what the program sends for our samples. */
pconv_error *python_program_connect(struct python_program *program, const struct rings *rings)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_BPF_OUTPUT,
                                   .sample_period = 1,
                                   .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID |
                                                  PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |
                                                  PERF_SAMPLE_RAW,
                                   .sample_id_all = 1,
                                   .use_clockid = 1,
                                   .clockid = CLOCK_MONOTONIC};
    VEC_EACH (ring, &rings->list) {
        TRY(vec_reserve(&program->outputs, 1));
        int fd = (int)syscall(SYS_perf_event_open, &attr, -1, ring->cpu, -1, PERF_FLAG_FD_CLOEXEC);
        TRY(fd < 0 ? NULL : vec_push(&program->outputs, fd));
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0 ||
            update(program, "outputs", &ring->cpu, &fd) != 0)
            return error_from_errno("cannot connect the BPF program to the buffers");
    }
    return NULL;
}

void python_program_watch(const struct python_program *program, int pid,
                          const struct python_interpreter *interpreter)
{
    const int field_of_code_start = 26;
    AUTO_FREE struct text line = {0};
    char *at = system_read(&line, "/proc/%d/stat", pid) ? strrchr(line.data, ')') : NULL;
    for (int field = 2; at && field < field_of_code_start; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return;
    struct python_key key = {strtoull(at, &at, 10)};
    key.code_end = strtoull(at, &at, 10);
    key.stack_start = strtoull(at, &at, 10);
    if (key.stack_start)
        update(program, "processes", &key, interpreter);
}
