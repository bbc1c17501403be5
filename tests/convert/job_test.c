/* Jobs through the public interface: ways in and out, progress, and formats from outside. */
#include "tests/support/unit_api.h"

#include <fcntl.h>

static const char stacks[] = "main;a 3\nmain;b 4\n";

static pconv_options *options;
static pconv_job *job;
static struct path path;

static int set_up(void **state)
{
    (void)state;
    path = scratch_path("job.folded");
    assert_ok(pconv_options_new(&options));
    assert_ok(pconv_job_new(options, &job));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    pconv_job_free(job);
    pconv_options_free(options);
    unlink(path.text);
    return 0;
}

static void add_text(const char *text)
{
    assert_ok(pconv_job_add_input_memory(job, text, strlen(text), "the text"));
}

static void expect_output(const char *format, const char *expected)
{
    struct notes notes = {0};
    assert_ok(pconv_job_add_output_callback(job, note_bytes, &notes, format));
    assert_ok(pconv_job_run(job, NULL));
    assert_string_equal(notes.text, expected);
}

static pconv_error *give_a_byte(void *context, void *bytes, size_t size, size_t *got)
{
    const char **rest = context;
    *got = size && **rest;
    memcpy(bytes, *rest, *got);
    *rest += *got;
    return NULL;
}

static void inputs_of_every_kind_merge(void **state)
{
    (void)state;
    write_file(path.text, "skipped 9\nfile 1\n");
    int file = open(path.text, O_RDONLY), ends[2];
    assert_int_equal(lseek(file, 10, SEEK_SET), 10);
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], "pipe 2\n", 7), 7);
    close(ends[1]);
    const char *rest = "callback 3\nfile 10\n";
    assert_ok(pconv_job_add_input_fd(job, file, "a file"));
    assert_ok(pconv_job_add_input_fd(job, ends[0], NULL));
    assert_ok(pconv_job_add_input_callback(job, give_a_byte, &rest, NULL));
    assert_ok(pconv_job_add_input_memory(job, "memory 45", 8, NULL));
    expect_output("collapsed", "callback 3\nfile 11\nmemory 4\npipe 2\n");
    assert_int_equal(close(file) | close(ends[0]), 0);
}

static void outputs_of_every_kind_and_a_second_run(void **state)
{
    (void)state;
    write_file(path.text, "# kept\n");
    int file = open(path.text, O_WRONLY | O_APPEND);
    void *bytes;
    size_t size;
    add_text(stacks);
    assert_ok(pconv_job_add_output_fd(job, file, "collapsed"));
    assert_ok(pconv_job_add_output_memory(job, &bytes, &size, "collapsed"));
    for (int run = 0; run < 2; run++) {
        assert_ok(pconv_job_run(job, NULL));
        assert_string_equal(bytes, stacks);
        assert_int_equal(size, strlen(stacks));
        free(bytes);
    }
    assert_int_equal(close(file), 0);
    assert_file_holds(path.text, "# kept\nmain;a 3\nmain;b 4\nmain;a 3\nmain;b 4\n");
}

static void an_empty_output_is_a_block_too(void **state)
{
    (void)state;
    void *bytes = NULL;
    size_t size = 1;
    add_text(stacks);
    assert_ok(pconv_options_set(options, "focus", "nothing"));
    assert_ok(pconv_job_add_output_memory(job, &bytes, &size, "collapsed"));
    assert_ok(pconv_job_run(job, NULL));
    assert_int_equal(size, 0);
    assert_string_equal(bytes, "");
    free(bytes);
}

static void compressed_bytes_go_from_memory_to_memory(void **state)
{
    (void)state;
    pconv_job *first;
    void *bytes;
    size_t size;
    assert_ok(pconv_job_new(NULL, &first));
    assert_ok(pconv_job_add_input_memory(first, stacks, strlen(stacks), NULL));
    assert_ok(pconv_job_add_output_memory(first, &bytes, &size, "pprof"));
    assert_ok(pconv_job_run(first, NULL));
    pconv_job_free(first);
    assert_memory_equal(bytes, "\x1f\x8b", 2);
    assert_ok(pconv_job_add_input_memory(job, bytes, size, NULL));
    expect_output("collapsed", stacks);
    free(bytes);
}

static pconv_error *fail_to_read(void *message, void *bytes, size_t size, size_t *got)
{
    (void)bytes, (void)size, (void)got;
    return pconv_error_new(PCONV_ERROR_SYSTEM, message);
}

static pconv_error *fail_to_write(void *message, const void *bytes, size_t size)
{
    (void)bytes, (void)size;
    return pconv_error_new(PCONV_ERROR_SYSTEM, message);
}

static void a_callback_s_error_fails_the_job(void **state)
{
    (void)state;
    void *bytes = NULL;
    size_t size;
    write_file(path.text, "old");
    add_text(stacks);
    assert_ok(pconv_job_add_output(job, path.text, NULL));
    assert_ok(pconv_job_add_output_memory(job, &bytes, &size, "collapsed"));
    assert_ok(pconv_job_add_output_callback(job, fail_to_write, "no room", "collapsed"));
    assert_error(pconv_job_run(job, NULL), PCONV_ERROR_SYSTEM, "no room");
    assert_ok(pconv_job_add_input_callback(job, fail_to_read, "hung up", NULL));
    assert_error(pconv_job_run(job, NULL), PCONV_ERROR_SYSTEM, "hung up");
    assert_null(bytes);
    assert_file_holds(path.text, "old");
}

static void wrong_usage(void **state)
{
    (void)state;
    const pconv_error_code usage = PCONV_ERROR_USAGE;
    assert_error(pconv_job_run(job, NULL), usage, "no input");
    assert_error(pconv_job_add_input(job, NULL), usage, "NULL");
    assert_error(pconv_job_add_input_callback(job, NULL, NULL, NULL), usage, "NULL");
    assert_error(pconv_job_add_output(job, NULL, "pprof"), usage, "NULL");
    assert_error(pconv_job_add_output_memory(job, NULL, NULL, "pprof"), usage, "NULL");
    assert_error(pconv_job_add_output_fd(job, -1, "pprof"), usage, "negative");
    assert_error(pconv_job_add_output_fd(job, 1, NULL), usage, "needs a format");
    write_file(path.text, stacks);
    int file = open(path.text, O_RDONLY);
    assert_ok(pconv_job_add_input_fd(job, file, NULL));
    assert_ok(pconv_job_add_output(job, path.text, "pprof"));
    assert_error(pconv_job_run(job, NULL), usage, "cannot also be an output");
    close(file);
}

struct watcher {
    int calls, stop_at;
    struct notes phases;
};

static bool watch(void *context, const char *phase, uint64_t done, uint64_t total)
{
    struct watcher *watcher = context;
    if (!strstr(watcher->phases.text, phase))
        note(&watcher->phases, "%s,", phase);
    if (total && done > total)
        note(&watcher->phases, "beyond the total,");
    return ++watcher->calls != watcher->stop_at;
}

static void cancel_at_every_call(const char *phases)
{
    struct watcher watcher = {0};
    assert_ok(pconv_job_add_output(job, path.text, "pprof"));
    pconv_job_on_progress(job, watch, &watcher);
    assert_ok(pconv_job_run(job, NULL));
    assert_string_equal(watcher.phases.text, phases);
    assert_int_equal(unlink(path.text), 0);
    for (int stop_at = watcher.calls; stop_at > 0; stop_at--) {
        watcher = (struct watcher){.stop_at = stop_at};
        assert_error(pconv_job_run(job, NULL), PCONV_ERROR_CANCELLED, "cancelled");
        assert_int_equal(watcher.calls, stop_at);
        assert_int_equal(access(path.text, F_OK), -1);
    }
}

static void a_job_can_be_cancelled_in_every_phase(void **state)
{
    (void)state;
    add_text("app 7 1.000000: 1 cpu-clock:\n\t1000 [unknown] ([unknown])\n\n");
    struct path map = scratch_path("perf.map");
    write_file(map.text, "1000 10 code\n");
    assert_ok(pconv_options_set(options, "perf-map", map.text));
    cancel_at_every_call("receiving,reading,loading symbols,naming,writing,");
    unlink(map.text);
}

static pconv_error *stop_walking(void *calls, const pconv_sample *sample)
{
    (void)sample;
    ++*(int *)calls;
    return pconv_error_new(PCONV_ERROR_CANCELLED, "enough");
}

static const char timed[] = "app 7 1.000000: 5 cpu-clock:\n\t10 a (/app)\n\n"
                            "app 7 3.000000: 6 cpu-clock:\n\t10 a (/app)\n\n"
                            "app 7 2.000000: 7 cpu-clock:\n\t20 b (/app)\n\n";

static void a_loaded_profile_outlives_its_job(void **state)
{
    (void)state;
    pconv_profile *profile;
    add_text(timed);
    assert_ok(pconv_options_set(options, "group-by", "none"));
    assert_ok(pconv_job_load(job, &profile));
    pconv_job_free(job);
    job = NULL;
    assert_samples(profile, true, note_stack, "a 5\nb 7\na 6\n");
    assert_samples(profile, false, note_stack, "a 11\nb 7\n");
    int calls = 0;
    assert_error(pconv_profile_each_sample(profile, true, stop_walking, &calls),
                 PCONV_ERROR_CANCELLED, "enough");
    assert_int_equal(calls, 1);
    assert_ok(pconv_profile_write(profile, path.text, NULL));
    assert_file_holds(path.text, "a 11\nb 7\n");
    assert_error(pconv_profile_write(profile, NULL, "pprof"), PCONV_ERROR_USAGE, "NULL");
    assert_non_null(
        strstr(pconv_report_text(pconv_profile_report(profile), PCONV_DETAIL_BRIEF), "3 samples"));
    pconv_profile_free(profile);
}

static pconv_error *note_inferred(void *notes, const pconv_sample *sample)
{
    for (size_t i = 0; i < sample->depth; i++)
        note(notes, "%s%s ", sample->stack[i]->frame->function,
             sample->stack[i]->is_inferred ? "?" : "");
    return NULL;
}

static void a_walk_shows_which_callers_are_inferred(void **state)
{
    (void)state;
    pconv_profile *profile;
    add_text("{\"event\":\"e\",\"weight\":1,\"frames\":[{\"function\":\"leaf\"},"
             "{\"function\":\"hot\",\"inferred\":true},{\"function\":\"hot\"}]}\n");
    assert_ok(pconv_job_load(job, &profile));
    assert_samples(profile, false, note_inferred, "leaf hot? hot ");
    pconv_profile_free(profile);
}

/* "!" and then a sample for each small letter, which is its function. It goes through the host. */
static bool recognize_letters(const uint8_t *head, size_t size)
{
    return size && *head == '!';
}

static pconv_error *read_letters(pconv_builder *builder, const pconv_input *input)
{
    const pconv_host *host = pconv_get_host();
    char letters[64];
    size_t got;
    assert_string_equal(host->input_name(input), "the text");
    assert_ok(host->input_read(input, 1, letters, sizeof letters, &got));
    assert_int_equal(got + 1, host->input_size(input));
    pconv_error *error = host->builder_set_event(builder, host->input_context(input), "count", 2);
    for (size_t i = 0; !error && i < got; i++) {
        uint64_t id = (uint8_t)letters[i];
        pconv_interpreter_symbol symbol = {sizeof symbol, id, .name = (char[]){letters[i], 0}};
        pconv_raw_sample sample = {sizeof sample,          -1,        -1, .interpreter = &id,
                                   .interpreter_depth = 1, .value = 1};
        assert_ok(host->builder_add_interpreter_symbol(builder, &symbol));
        error = id < 'a' || id > 'z' ? host->builder_note_damage(builder, "not a letter")
                                     : host->builder_add_sample(builder, &sample);
    }
    return error;
}

static const pconv_format letters = {sizeof letters, "letters", .context = "typed",
                                     .recognize = recognize_letters, .read = read_letters};

static void an_added_reader_comes_first_and_merges(void **state)
{
    (void)state;
    assert_ok(pconv_options_add_format(options, &letters));
    add_text("!aba 1"); /* which is a collapsed stack as well */
    add_text("!cb");
    assert_ok(pconv_options_set(options, "event", "typed"));
    expect_output("collapsed", "a 4\nb 4\nc 2\n");
}

static void an_added_reader_is_strict_on_request(void **state)
{
    (void)state;
    pconv_format unrecognized = letters;
    unrecognized.recognize = NULL;
    assert_ok(pconv_options_add_format(options, &unrecognized));
    assert_ok(pconv_options_set(options, "from", "letters"));
    assert_ok(pconv_options_set(options, "strict", NULL));
    add_text("?a1");
    assert_error(pconv_job_run(job, NULL), PCONV_ERROR_INPUT, "not a letter");
}

static void an_added_reader_can_be_cancelled(void **state)
{
    (void)state;
    assert_ok(pconv_options_add_format(options, &letters));
    add_text("!ab");
    cancel_at_every_call("receiving,reading,writing,");
}

static pconv_error *write_one_by_one(const pconv_profile *profile, pconv_sink *sink)
{
    struct notes notes = {0};
    note(&notes, "%s\n", (const char *)pconv_sink_context(sink));
    pconv_error *error = pconv_profile_each_sample(profile, true, note_stack, &notes);
    return error ? error : pconv_sink_write(sink, notes.text, notes.size);
}

static void an_added_emitter_may_take_a_built_in_name(void **state)
{
    (void)state;
    pconv_format format = {sizeof format, "collapsed", .traits = PCONV_FORMAT_TIMELINE,
                           .context = "title", .write = write_one_by_one};
    assert_ok(pconv_options_add_format(options, &format));
    format.context = "not copied";
    add_text(timed);
    expect_output("collapsed", "title\na 5\nb 7\na 6\n");
}

static void an_emitter_has_to_ask_for_the_timeline(void **state)
{
    (void)state;
    pconv_format format = {sizeof format, "list", .suffixes = {".folded"}, .context = "",
                           .write = write_one_by_one};
    assert_ok(pconv_options_add_format(options, &format));
    add_text(timed);
    assert_ok(pconv_job_add_output(job, path.text, NULL));
    assert_error(pconv_job_run(job, NULL), PCONV_ERROR_USAGE, "PCONV_FORMAT_TIMELINE");
    assert_int_equal(access(path.text, F_OK), -1);
}

static void refuse(pconv_format format, const char *part)
{
    assert_error(pconv_options_add_format(options, &format), PCONV_ERROR_USAGE, part);
}

static void unsound_formats_are_refused(void **state)
{
    (void)state;
    const size_t size = sizeof(pconv_format);
    assert_ok(pconv_options_add_format(options, &letters));
    refuse(letters, "already");
    refuse((pconv_format){0, "x", .read = read_letters}, "sizeof");
    refuse((pconv_format){size, .read = read_letters}, "name");
    refuse((pconv_format){size, "x"}, "reader");
    refuse((pconv_format){size, "x", .suffixes = {""}, .read = read_letters}, "ending");
    refuse((pconv_format){size, "x", .traits = PCONV_FORMAT_READS, .read = read_letters}, "traits");
    assert_string_equal(pconv_options_format(options, 0)->name, "letters");
    assert_null(pconv_options_format(options, 1));
    assert_error(pconv_job_add_output(job, "-", "letters"), PCONV_ERROR_USAGE, "written");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(inputs_of_every_kind_merge),
        TEST(outputs_of_every_kind_and_a_second_run),
        TEST(an_empty_output_is_a_block_too),
        TEST(compressed_bytes_go_from_memory_to_memory),
        TEST(a_callback_s_error_fails_the_job),
        TEST(wrong_usage),
        TEST(a_job_can_be_cancelled_in_every_phase),
        TEST(a_loaded_profile_outlives_its_job),
        TEST(a_walk_shows_which_callers_are_inferred),
        TEST(an_added_reader_comes_first_and_merges),
        TEST(an_added_reader_is_strict_on_request),
        TEST(an_added_reader_can_be_cancelled),
        TEST(an_added_emitter_may_take_a_built_in_name),
        TEST(an_emitter_has_to_ask_for_the_timeline),
        TEST(unsound_formats_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
