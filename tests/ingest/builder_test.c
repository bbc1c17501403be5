/* The public builder. Native frames are this program's own functions. */
#include "tests/support/unit_api.h"

#include <sys/stat.h>
#include <sys/wait.h>

#define KERNEL UINT64_C(0xffffffff81000000)
#define JIT UINT64_C(0x10000)
#define ADDRESS(function) ((uint64_t)(uintptr_t)(function))
#define ARRAY(member, ...)                     \
    .member = (const uint64_t[]){__VA_ARGS__}, \
    .member##_depth = sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)
#define SAMPLE(...) (&(pconv_raw_sample){sizeof(pconv_raw_sample), .pid = getpid(), __VA_ARGS__})
#define SYMBOL(...) (&(pconv_interpreter_symbol){sizeof(pconv_interpreter_symbol), __VA_ARGS__})

static pconv_options *options;
static pconv_builder *builder;
static pconv_profile *profile;
static struct path kallsyms, perf_map;

static int leaf(int number)
{
    return number * 3;
}

static int root(int number)
{
    return number * number + 5;
}

static int set_up(void **state)
{
    (void)state;
    kallsyms = scratch_path("kallsyms");
    perf_map = scratch_path("perf.map");
    write_file(kallsyms.text, "ffffffff81000000 T _text\nffffffff81001000 T entry\n"
                              "ffffffff81002000 T copy\nffffffff81003000 T _etext\n");
    write_file(perf_map.text, "10000 100 first\n10100 100 second\n");
    assert_ok(pconv_options_new(&options));
    assert_ok(pconv_options_set(options, "kallsyms", kallsyms.text));
    assert_ok(pconv_options_set(options, "no-inline", NULL));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    pconv_builder_free(builder);
    pconv_profile_free(profile);
    pconv_options_free(options);
    builder = NULL;
    profile = NULL;
    return unlink(kallsyms.text) | unlink(perf_map.text);
}

static void start(void)
{
    assert_ok(pconv_builder_new(options, NULL, &builder));
}

static void add(const pconv_raw_sample *sample)
{
    assert_ok(pconv_builder_add_sample(builder, sample));
}

static void finish(void)
{
    pconv_builder *finished = builder;
    builder = NULL;
    pconv_profile_free(profile);
    profile = NULL;
    assert_ok(pconv_builder_finish(finished, &profile));
}

static void add_jit_mapping(int pid)
{
    assert_ok(pconv_builder_add_mapping(builder, pid, JIT, JIT + 0x1000, 0, "", NULL));
}

static pconv_error *note_kinds(void *notes, const pconv_sample *sample)
{
    for (size_t i = 0; i < sample->depth; i++)
        note(notes, "%s ", sample->stack[i]->kind);
    return NULL;
}

static void stacks_run_from_kernel_through_interpreter_to_user(void **state)
{
    (void)state;
    start();
    add(SAMPLE(.value = 2, ARRAY(user, ADDRESS(leaf), ADDRESS(root) + 1, 0, 0),
               ARRAY(interpreter, PCONV_INTERPRETER_FRAME(0, 0)),
               ARRAY(kernel, KERNEL + 0x2000, KERNEL + 0x2000, 0)));
    assert_ok(pconv_builder_add_interpreter_symbol(builder, SYMBOL(.name = "script")));
    assert_ok(pconv_builder_read_process(builder, getpid()));
    finish();
    /* The second kernel address is a return address, so its call is the end of `entry`. */
    assert_samples(profile, false, note_stack, "copy<entry<script<leaf<root 2\n");
    assert_samples(profile, false, note_kinds, "kernel kernel interpreter native native ");
}

#define FRAME(...) add_frame(&(pconv_raw_frame){sizeof(pconv_raw_frame), __VA_ARGS__})

static uint32_t add_frame(const pconv_raw_frame *frame)
{
    uint32_t number;
    assert_ok(pconv_builder_add_frame(builder, frame, &number));
    return number;
}

static void names_and_addresses_mix_in_any_order(void **state)
{
    (void)state;
    start();
    const uint32_t frames[] = {
        FRAME(.kind = "kernel", .address = KERNEL + 0x2000),
        FRAME(.function = "inner", .kind = "interpreter", .file = "a.py", .line = 3),
        FRAME(.pid = getpid(), .address = ADDRESS(leaf)),
        FRAME(.function = "compiled", .module = "/lib/a.so"),
        FRAME(.pid = getpid(), .address = ADDRESS(root) + 1, .is_return = true),
    };
    assert_int_equal(FRAME(.function = "compiled", .module = "/lib/a.so"), frames[3]);
    uint32_t stack, again;
    assert_ok(pconv_builder_add_stack(builder, frames, 5, &stack));
    assert_ok(pconv_builder_add_stack(builder, frames, 5, &again));
    assert_int_equal(stack, again);
    add(SAMPLE(.value = 2, .stack = stack));
    add(SAMPLE(.value = 3, .stack = stack));
    assert_ok(pconv_builder_read_process(builder, getpid()));
    finish();
    assert_samples(profile, false, note_stack, "copy<inner<leaf<compiled<root 5\n");
    assert_samples(profile, false, note_kinds, "kernel interpreter native native native ");
}

static void numbers_that_were_never_given_are_refused(void **state)
{
    (void)state;
    start();
    uint32_t frame = FRAME(.function = "f"), stack;
    assert_error(pconv_builder_add_stack(builder, &(uint32_t){frame + 1}, 1, &stack),
                 PCONV_ERROR_USAGE, "never added");
    assert_ok(pconv_builder_add_stack(builder, &frame, 1, &stack));
    assert_error(pconv_builder_add_sample(builder, SAMPLE(.value = 1, .stack = stack + 1)),
                 PCONV_ERROR_USAGE, "never added");
    assert_error(
        pconv_builder_add_sample(builder, SAMPLE(.value = 1, .stack = stack, ARRAY(user, 1))),
        PCONV_ERROR_USAGE, "both");
    add(SAMPLE(.value = 1, .stack = stack));
    finish();
    assert_samples(profile, false, note_stack, "f 1\n");
}

static void a_process_may_end_before_the_builder(void **state)
{
    (void)state;
    int gate[2];
    char byte;
    assert_int_equal(pipe(gate), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(close(gate[1]) || read(gate[0], &byte, 1));
    start();
    assert_ok(pconv_builder_read_process(builder, child));
    close(gate[0]);
    close(gate[1]);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_error(pconv_builder_read_process(builder, child), PCONV_ERROR_SYSTEM, "/maps");
    pconv_raw_sample sample = {sizeof sample, child, ARRAY(user, ADDRESS(leaf)), .value = 1};
    add(&sample);
    add(SAMPLE(.value = 2, ARRAY(user, ADDRESS(leaf))));
    finish();
    assert_samples(profile, false, note_stack, "leaf 1\n? 2\n");
}

static pconv_error *note_places(void *notes, const pconv_sample *sample)
{
    for (size_t i = 0; i < sample->depth; i++) {
        const pconv_answer *answer = sample->stack[i];
        const pconv_frame *frame = answer->frame;
        if (frame)
            note(notes, "%s %s:%u from %u %s\n", frame->function, frame->file ? frame->file : "-",
                 frame->line, frame->start_line, answer->kind);
        else
            note(notes, "%s+%" PRIu64 " at %" PRIu64 "\n", answer->module, answer->offset,
                 answer->address);
    }
    return NULL;
}

static void interpreter_table(void **state)
{
    (void)state;
    start();
    char name[] = "get";
    assert_ok(pconv_builder_add_interpreter_symbol(builder, SYMBOL(.id = 1, .name = "replaced")));
    assert_ok(
        pconv_builder_add_interpreter_symbol(builder, SYMBOL(1, 10, "Store", name, "store.rb")));
    name[0] = 'X';
    assert_ok(pconv_builder_add_interpreter_symbol(
        builder, SYMBOL(UINT32_MAX, .name = "main", .kind = "native")));
    assert_error(pconv_builder_add_interpreter_symbol(builder, SYMBOL(.id = 1, .kind = "ruby")),
                 PCONV_ERROR_USAGE, "ruby");
    add(SAMPLE(.value = 1,
               ARRAY(interpreter, PCONV_INTERPRETER_FRAME(1, 12), PCONV_INTERPRETER_FRAME(1, 15),
                     PCONV_INTERPRETER_FRAME(9, 1), PCONV_INTERPRETER_FRAME(UINT32_MAX, 2))));
    finish();
    assert_samples(profile, false, note_places,
                   "Store::get store.rb:12 from 10 interpreter\n"
                   "Store::get store.rb:15 from 10 interpreter\n"
                   "[interpreter]+9 at 9\n"
                   "main -:2 from 0 native\n");
}

static pconv_error *note_labels(void *notes, const pconv_sample *sample)
{
    note(notes, "%d %s", sample->tid, sample->comm ? sample->comm : "-");
    for (const pconv_label *label = sample->labels; label < sample->labels + sample->label_count;
         label++) {
        if (label->text)
            note(notes, " %s=%s", label->key, label->text);
        else
            note(notes, " %s=%" PRId64 "%s", label->key, label->number,
                 label->unit ? label->unit : "");
    }
    note(notes, " x%" PRId64 "\n", sample->count);
    return NULL;
}

static void equal_labels_sum_and_others_do_not(void **state)
{
    (void)state;
    const pconv_label labels[] = {
        {"trace", "4bf9"}, {"size", NULL, -64, "bytes"}, {"trace", "4bf9"}};
    start();
    add(SAMPLE(.tid = 5, .comm = "web", .value = 1, .labels = labels, .label_count = 2));
    add(SAMPLE(.tid = 5, .comm = "web", .value = 2, .labels = labels + 1, .label_count = 2));
    add(SAMPLE(.tid = 5, .comm = "web", .value = 4, .labels = labels, .label_count = 1));
    add(SAMPLE(.tid = -1, .value = 8));
    add(SAMPLE(.tid = 6, .value = 0));
    finish();
    assert_samples(profile, false, note_labels,
                   "5 web size=-64bytes trace=4bf9 x3\n5 web trace=4bf9 x4\n-1 - x8\n");
}

static pconv_error *note_measure(void *notes, const pconv_sample *sample)
{
    note(notes, "%s%s/%" PRId64 " %" PRId64 "x %" PRId64 " %s at %" PRId64 " on %d\n",
         sample->is_main ? "*" : "", sample->event, sample->period, sample->count, sample->weight,
         sample->unit, (int64_t)sample->time, sample->cpu);
    return NULL;
}

static void events_periods_and_times(void **state)
{
    (void)state;
    start();
    pconv_builder_set_capture(builder, INT64_C(1700000000000000000), 5000);
    add(SAMPLE(.value = 1));
    assert_ok(pconv_builder_set_event(builder, "cpu", "nanoseconds", 100));
    add(SAMPLE(.value = 3, .time = 30, .has_cpu = true));
    assert_ok(pconv_builder_set_event(builder, "wait", "microseconds", 1));
    add(SAMPLE(.value = 2, .weight = 750, .time = 20, .cpu = 9));
    assert_ok(pconv_builder_set_event(builder, "cpu", "nanoseconds", 100));
    add(SAMPLE(.value = 4, .time = 10, .has_cpu = true, .cpu = 2));
    finish();
    assert_samples(profile, true, note_measure,
                   "*cpu/100 4x 400 nanoseconds at 10 on 2\n"
                   "wait/1 2x 750 microseconds at 20 on -1\n"
                   "*cpu/100 3x 300 nanoseconds at 30 on 0\n"
                   "samples/1 1x 1 count at -1 on -1\n");
    assert_samples(profile, false, note_stack, " 1\n 700\n 750\n");
    int64_t began, duration;
    pconv_profile_get_capture(profile, &began, &duration);
    assert_int_equal(began, INT64_C(1700000000000000000));
    assert_int_equal(duration, 5000);
}

static void expect_names(const char *expected)
{
    start();
    assert_ok(pconv_builder_read_process(builder, getpid()));
    add_jit_mapping(getpid());
    add(SAMPLE(.value = 1, ARRAY(kernel, KERNEL + 0x1000),
               ARRAY(user, JIT + 0x100, ADDRESS(root) + 1)));
    finish();
    assert_samples(profile, false, note_stack, expected);
    pconv_profile_free(profile);
    profile = NULL;
}

static void kinds_of_naming_switch_off(void **state)
{
    (void)state;
    assert_ok(pconv_options_set(options, "perf-map", perf_map.text));
    expect_names("entry<second<root 1\n");
    assert_ok(pconv_options_set(options, "no-native", NULL));
    expect_names("entry<second<? 1\n");
    assert_ok(pconv_options_set(options, "no-native", "false"));
    assert_ok(pconv_options_set(options, "no-jit", NULL));
    expect_names("entry<?<root 1\n");
}

static void expect_jit_name(pid_t pid, bool with_this_process, const char *expected)
{
    start();
    add_jit_mapping(pid);
    if (with_this_process)
        add_jit_mapping(getpid());
    add(&(pconv_raw_sample){sizeof(pconv_raw_sample), pid, ARRAY(user, JIT), .value = 1});
    finish();
    assert_samples(profile, false, note_stack, expected);
}

static void root_trusts_the_perf_map_of_a_process_s_user(void **state)
{
    (void)state;
    const uid_t nobody = 65534;
    if (geteuid() != 0 || chown(perf_map.text, nobody, nobody) != 0)
        skip();
    int gate[2], ready[2];
    char byte, tmp[4200], map[4300];
    assert_int_equal(pipe(gate) | pipe(ready), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(close(gate[1]) || setuid(nobody) || write(ready[1], "", 1) != 1 ||
              read(gate[0], &byte, 1));
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 1);
    struct path symfs = scratch_path("symfs");
    snprintf(tmp, sizeof tmp, "%s/tmp", symfs.text);
    snprintf(map, sizeof map, "%s/perf-%d.map", tmp, child);
    assert_int_equal(mkdir(symfs.text, 0700) || mkdir(tmp, 0700) || chmod(tmp, 01777) ||
                         rename(perf_map.text, map),
                     0);
    assert_ok(pconv_options_set(options, "symfs", symfs.text));
    expect_jit_name(child, false, "first 1\n");
    expect_jit_name(child, true, "? 1\n");
    close(gate[1]);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(rename(map, perf_map.text) || rmdir(tmp) || rmdir(symfs.text), 0);
}

static pconv_error *count_gap(void *frames, const pconv_gap *gap)
{
    assert_in_range(gap->cause, PCONV_GAP_UNMAPPED, PCONV_GAP_AFTER_THE_END);
    assert_true(*gap->reason);
    assert_int_equal(gap->were_dropped, gap->cause == PCONV_GAP_AFTER_THE_END);
    if (gap->cause == PCONV_GAP_NO_SYMBOLS)
        assert_string_equal(gap->module, "/no/such/file");
    ((uint64_t *)frames)[gap->cause] += gap->frames;
    return NULL;
}

static void gaps_are_counted_by_cause(void **state)
{
    (void)state;
    start();
    assert_ok(pconv_builder_read_process(builder, getpid()));
    assert_ok(
        pconv_builder_add_mapping(builder, getpid(), 0x2000, 0x3000, 0, "/no/such/file", NULL));
    /* The start of this program's file is its ELF header, where no function is. */
    char self[4096] = "";
    assert_true(readlink("/proc/self/exe", self, sizeof self - 1) > 0);
    assert_ok(pconv_builder_add_mapping(builder, getpid(), 0x10000000, 0x20000000, 0, self, NULL));
    add(SAMPLE(.value = 2, ARRAY(user, 0x1000, 0x1001, ADDRESS(root) + 1)));
    add(SAMPLE(.value = 3, ARRAY(user, 0x2000)));
    add(SAMPLE(.value = 5, ARRAY(user, 0x10000010)));
    add(SAMPLE(.value = 7, ARRAY(interpreter, 42)));
    add(SAMPLE(.value = 11, ARRAY(user, ADDRESS(leaf), 0, 0x99, 0, 0x98)));
    finish();
    uint64_t frames[PCONV_GAP_AFTER_THE_END + 1] = {0};
    assert_ok(pconv_profile_each_gap(profile, count_gap, frames));
    assert_int_equal(frames[PCONV_GAP_UNMAPPED], 4);
    assert_int_equal(frames[PCONV_GAP_NO_SYMBOLS], 3);
    assert_int_equal(frames[PCONV_GAP_NOT_COVERED], 5);
    assert_int_equal(frames[PCONV_GAP_UNKNOWN_ID], 7);
    assert_int_equal(frames[PCONV_GAP_AFTER_THE_END], 22);
}

static void structs_of_other_releases(void **state)
{
    (void)state;
    struct {
        pconv_raw_sample known;
        uint64_t later;
    } grown = {{sizeof grown, .value = 1}};
    start();
    add(&grown.known);
    grown.later = 1;
    assert_error(pconv_builder_add_sample(builder, &grown.known), PCONV_ERROR_USAGE, "later");
    grown.known.size = 0;
    assert_error(pconv_builder_add_sample(builder, &grown.known), PCONV_ERROR_USAGE, "sizeof");
    assert_error(pconv_builder_add_interpreter_symbol(builder, &(pconv_interpreter_symbol){8}),
                 PCONV_ERROR_USAGE, "sizeof");
    finish();
    assert_samples(profile, false, note_stack, " 1\n");
}

static void refuse(const pconv_raw_sample *sample, const char *part)
{
    assert_error(pconv_builder_add_sample(builder, sample), PCONV_ERROR_USAGE, part);
}

static void a_refused_call_leaves_no_trace(void **state)
{
    (void)state;
    start();
    assert_ok(pconv_builder_set_event(builder, "cpu", "nanoseconds", 10));
    assert_error(pconv_builder_set_event(builder, "other", "count", 0), PCONV_ERROR_USAGE,
                 "period");
    assert_error(pconv_builder_add_mapping(builder, 1, 2, 2, 0, "/a", NULL), PCONV_ERROR_USAGE,
                 "ends");
    assert_error(pconv_builder_add_mapping(builder, 1, 1, 2, 0, "/a", "xyz"), PCONV_ERROR_USAGE,
                 "hex");
    refuse(SAMPLE(.value = -1, ARRAY(user, 1, 0, 2)), "negative");
    refuse(SAMPLE(.value = INT64_MAX / 9, ARRAY(user, 1, 0, 2)), "63 bits");
    refuse(SAMPLE(.value = 1, .user_depth = 1), "NULL");
    refuse(SAMPLE(.value = 1, .labels = &(pconv_label){NULL, "text"}, .label_count = 1), "key");
    add(SAMPLE(.value = 1));
    finish();
    assert_samples(profile, false, note_stack, " 10\n");
    uint64_t frames[PCONV_GAP_AFTER_THE_END + 1] = {0};
    assert_ok(pconv_profile_each_gap(profile, count_gap, frames));
    assert_int_equal(frames[PCONV_GAP_AFTER_THE_END] + frames[PCONV_GAP_UNMAPPED], 0);
}

static void options_of_a_job_are_refused(void **state)
{
    (void)state;
    assert_ok(pconv_options_set(options, "split-by", "pid"));
    assert_error(pconv_builder_new(options, NULL, &builder), PCONV_ERROR_USAGE, "--split-by");
}

static void damage_reaches_the_report(void **state)
{
    (void)state;
    start();
    assert_ok(pconv_builder_note_damage(builder, "100%s lost"));
    finish();
    assert_non_null(strstr(pconv_report_json(pconv_profile_report(profile)), "100%s lost"));
    assert_ok(pconv_options_set(options, "strict", NULL));
    start();
    assert_error(pconv_builder_note_damage(builder, "all lost"), PCONV_ERROR_INPUT, "all lost");
}

static pconv_error *discard(void *total, const void *bytes, size_t size)
{
    (void)bytes;
    *(size_t *)total += size;
    return NULL;
}

/* An agent's interval may have no samples, and its samples may have no times. */
static void every_emitter_takes_a_built_profile(void **state)
{
    (void)state;
    for (int samples = 0; samples < 2; samples++) {
        start();
        assert_ok(pconv_builder_read_process(builder, getpid()));
        add(SAMPLE(.value = samples, ARRAY(user, ADDRESS(leaf), 1), ARRAY(interpreter, 3)));
        finish();
        const char *name;
        for (size_t i = 0; (name = pconv_format_name(i)); i++) {
            size_t total = 0;
            if (!(pconv_format_abilities(name) & PCONV_FORMAT_WRITES))
                continue;
            assert_ok(pconv_profile_write_callback(profile, name, discard, &total));
            assert_true(total || !samples);
        }
    }
}

static void a_cache_serves_later_builders(void **state)
{
    (void)state;
    pconv_cache *cache;
    uint64_t loads[2];
    assert_ok(pconv_cache_new(0, &cache));
    for (int i = 0; i < 2; i++) {
        assert_ok(pconv_builder_new(NULL, cache, &builder));
        assert_ok(pconv_builder_read_process(builder, getpid()));
        add(SAMPLE(.value = 1, ARRAY(user, ADDRESS(leaf))));
        finish();
        assert_samples(profile, false, note_stack, "leaf 1\n");
        loads[i] = pconv_cache_get_figure(cache, PCONV_CACHE_LOADS);
    }
    assert_true(loads[0] > 0);
    assert_int_equal(loads[1], loads[0]);
    pconv_profile_free(profile);
    profile = NULL;
    pconv_cache_free(cache);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(stacks_run_from_kernel_through_interpreter_to_user),
        TEST(names_and_addresses_mix_in_any_order),
        TEST(numbers_that_were_never_given_are_refused),
        TEST(a_process_may_end_before_the_builder),
        TEST(interpreter_table),
        TEST(equal_labels_sum_and_others_do_not),
        TEST(events_periods_and_times),
        TEST(kinds_of_naming_switch_off),
        TEST(root_trusts_the_perf_map_of_a_process_s_user),
        TEST(gaps_are_counted_by_cause),
        TEST(structs_of_other_releases),
        TEST(a_refused_call_leaves_no_trace),
        TEST(options_of_a_job_are_refused),
        TEST(damage_reaches_the_report),
        TEST(every_emitter_takes_a_built_profile),
        TEST(a_cache_serves_later_builders),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
