#include "tests/support/unit.h"

#include "events/scale.h"

#include <libconvert/libconvert.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGES 2000
/* The sanitizers touch pages of their own. */
#define assert_about(value, pages) assert_in_range(value, pages, (pages) + (pages) / 4 + 200)

static void touch_pages(void *cpu)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    munmap((void *)memory, PAGES * page);
    cpu_set_t allowed;
    if (cpu && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        *(int *)cpu = CPU_COUNT(&allowed) == 1 ? sched_getcpu() : -1;
}

static pconv_counters *open_or_skip(const char *events, pconv_scope scope)
{
    pconv_counters *counters = NULL;
    pconv_error *error = pconv_counters_open(events, scope, 0, &counters);
    if (error) {
        assert_int_equal(pconv_error_get_code(error), PCONV_ERROR_SYSTEM);
        print_message("%s\n", pconv_error_get_message(error));
        pconv_error_free(error);
        skip();
    }
    return counters;
}

static void expect_error(pconv_error *error, const char *part)
{
    assert_non_null(error);
    assert_non_null(strstr(pconv_error_get_message(error), part));
    pconv_error_free(error);
}

static void readings_are_scaled(void **state)
{
    (void)state;
    assert_int_equal(scale_count(100, 50, 50), 100);
    assert_int_equal(scale_count(100, 1000, 250), 400);
    assert_int_equal(scale_count(1, 5, 3), 2);
    assert_int_equal(scale_count(0, 1000, 0), 0);
    assert_int_equal(scale_count(UINT64_C(1) << 50, UINT64_C(3) << 40, UINT64_C(1) << 40),
                     UINT64_C(3) << 50);
    assert_int_equal(scale_count(UINT64_MAX / 2, 9, 1), UINT64_MAX);
}

static void only_started_time_counts(void **state)
{
    (void)state;
    pconv_counters *counters = open_or_skip("{faults,task-clock}:u", PCONV_SCOPE_THREAD);
    pconv_reading readings[2];
    assert_string_equal(pconv_counters_name(counters, 1), "task-clock:u");
    assert_null(pconv_counters_name(counters, 2));
    for (int round = 1; round <= 2; round++) {
        touch_pages(NULL);
        assert_succeeds(pconv_counters_start(counters));
        touch_pages(NULL);
        assert_succeeds(pconv_counters_stop(counters));
        assert_succeeds(pconv_counters_read(counters, readings));
        assert_about(readings[0].value, round * PAGES);
        assert_true(readings[1].value > 0 && readings[1].time_enabled == readings[0].time_running);
    }
    assert_succeeds(pconv_counters_reset(counters));
    assert_succeeds(pconv_counters_read(counters, readings));
    assert_int_equal(readings[0].value | readings[0].time_enabled | readings[1].scaled, 0);
    pconv_counters_free(counters);
}

static void *touch_in_thread(void *unused)
{
    touch_pages(unused);
    return NULL;
}

static void touch_in_two_threads(void *unused)
{
    pthread_t thread;
    pthread_create(&thread, NULL, touch_in_thread, unused);
    pthread_join(thread, NULL);
    touch_pages(unused);
}

static void a_process_has_its_new_threads_and_a_thread_has_not(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 2; threads++) {
        pconv_counters *counters =
            open_or_skip("faults:u", threads == 1 ? PCONV_SCOPE_THREAD : PCONV_SCOPE_PROCESS);
        pconv_reading reading;
        assert_succeeds(pconv_counters_measure(counters, touch_in_two_threads, NULL, -1, &reading));
        assert_about(reading.value, threads * PAGES);
        pconv_counters_free(counters);
    }
}

static void a_call_is_measured_on_one_cpu(void **state)
{
    (void)state;
    pconv_counters *counters = open_or_skip("faults:u", PCONV_SCOPE_THREAD);
    pconv_reading reading;
    cpu_set_t before, after;
    int wanted = sched_getcpu(), found = -1;
    sched_getaffinity(0, sizeof before, &before);
    for (int round = 0; round < 2; round++) {
        assert_succeeds(pconv_counters_measure(counters, touch_pages, &found, wanted, &reading));
        assert_about(reading.value, PAGES);
    }
    assert_int_equal(found, wanted);
    sched_getaffinity(0, sizeof after, &after);
    assert_true(CPU_EQUAL(&before, &after));
    expect_error(pconv_counters_measure(counters, touch_pages, NULL, 100000, &reading),
                 "CPU 100000");
    pconv_counters_free(counters);
}

/* A CPU's clock says nothing of other processes. */
static void a_cpus_clock_runs_while_this_thread_sleeps(void **state)
{
    (void)state;
    pconv_counters *counters = open_or_skip("cpu-clock", PCONV_SCOPE_CPU);
    pconv_reading reading;
    assert_succeeds(pconv_counters_start(counters));
    usleep(20000);
    assert_succeeds(pconv_counters_read(counters, &reading));
    assert_true(reading.value >= 19000000);
    pconv_counters_free(counters);
}

static void sets_keep_what_there_is_and_name_the_rest(void **state)
{
    (void)state;
    pconv_counters_free(open_or_skip("faults", PCONV_SCOPE_THREAD));
    pconv_counters *counters;
    assert_succeeds(
        pconv_counters_open_sets(PCONV_COUNT_SOFTWARE | PCONV_COUNT_HARDWARE | PCONV_COUNT_CACHES,
                                 PCONV_SCOPE_THREAD, 0, &counters));
    size_t missing = 0;
    for (const char *reason; pconv_counters_missing(counters, missing, &reason); missing++)
        assert_non_null(strstr(reason, "this machine"));
    assert_true(missing + pconv_counters_size(counters) >= 5 + 6 + 11);
    assert_non_null(strstr(pconv_counters_name(counters, 0), "task-clock"));
    pconv_counters_free(counters);
}

static int bpf(int command, union bpf_attr *attr)
{
    return (int)syscall(SYS_bpf, command, attr, sizeof *attr);
}

/* Loads a program that adds 1 to the map's only value. */
static int load_counting_program(enum bpf_prog_type type, int *map)
{
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.map_type = BPF_MAP_TYPE_ARRAY;
    attr.key_size = 4, attr.value_size = 8, attr.max_entries = 1;
    *map = bpf(BPF_MAP_CREATE, &attr);
    const struct bpf_insn code[] = {
        /* NOLINTNEXTLINE(misc-redundant-expression): BPF_LD and BPF_IMM are both 0 */
        {BPF_LD | BPF_DW | BPF_IMM, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, *map},
        {0},
        {BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0, 0, 0, 1},
        {BPF_STX | BPF_DW | BPF_XADD, BPF_REG_1, BPF_REG_0},
        {BPF_JMP | BPF_EXIT},
    };
    memset(&attr, 0, sizeof attr);
    attr.prog_type = type;
    attr.insns = (uintptr_t)code, attr.insn_cnt = COUNT_OF(code);
    attr.license = (uintptr_t) "";
    return *map < 0 ? -1 : bpf(BPF_PROG_LOAD, &attr);
}

static void count_with_bpf(const char *event, enum bpf_prog_type type, uint64_t least,
                           uint64_t most)
{
    int map, program = load_counting_program(type, &map);
    if (program < 0) {
        print_message("the kernel does not let this user load BPF programs\n");
        skip();
    }
    pconv_counters *counters = open_or_skip(event, PCONV_SCOPE_THREAD);
    pconv_reading reading;
    expect_error(pconv_counters_attach_bpf(counters, 0, map), "has to be of type");
    assert_succeeds(pconv_counters_attach_bpf(counters, 0, program));
    assert_succeeds(pconv_counters_measure(counters, touch_pages, NULL, -1, &reading));
    uint64_t key = 0, runs = 0;
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.map_fd = (uint32_t)map, attr.key = (uintptr_t)&key, attr.value = (uintptr_t)&runs;
    assert_int_equal(bpf(BPF_MAP_LOOKUP_ELEM, &attr), 0);
    assert_in_range(runs, least, most);
    pconv_counters_free(counters);
    close(program), close(map);
}

static void a_bpf_program_runs_at_each_sample(void **state)
{
    (void)state;
    count_with_bpf("faults/period=10/u", BPF_PROG_TYPE_PERF_EVENT, PAGES / 10, PAGES / 7);
}

static void a_bpf_program_runs_at_a_tracepoint(void **state)
{
    (void)state;
    if (unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0)
        mount("none", "/sys/kernel/tracing", "tracefs", 0, NULL);
    count_with_bpf("raw_syscalls:sys_enter", BPF_PROG_TYPE_TRACEPOINT, 3, UINT32_MAX);
}

static void the_time_stamp_counter_advances(void **state)
{
    (void)state;
    const uint32_t time_stamp_counter = 0x10;
    uint64_t first, second;
    expect_error(pconv_msr_read(99999, time_stamp_counter, &first), "modprobe msr");
    if (access("/dev/cpu/0/msr", R_OK) != 0) {
        print_message("there is no /dev/cpu/0/msr to read\n");
        skip();
    }
    assert_succeeds(pconv_msr_read(0, time_stamp_counter, &first));
    assert_succeeds(pconv_msr_read(0, time_stamp_counter, &second));
    assert_true(second > first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readings_are_scaled),
        cmocka_unit_test(only_started_time_counts),
        cmocka_unit_test(a_bpf_program_runs_at_each_sample),
        cmocka_unit_test(a_bpf_program_runs_at_a_tracepoint),
        cmocka_unit_test(a_process_has_its_new_threads_and_a_thread_has_not),
        cmocka_unit_test(a_call_is_measured_on_one_cpu),
        cmocka_unit_test(a_cpus_clock_runs_while_this_thread_sleeps),
        cmocka_unit_test(sets_keep_what_there_is_and_name_the_rest),
        cmocka_unit_test(the_time_stamp_counter_advances),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
