/* The library leaves recordings alone, as the commands do. */
#include "tests/support/unit_api.h"

static void a_loaded_profile_is_not_written_over_a_recording(void **state)
{
    (void)state;
    static const char stacks[] = "main;work 7\n";
    struct path path = scratch_path("kept.data");
    write_file(path.text, "PERFILE2");
    pconv_job *job;
    pconv_profile *profile;
    assert_ok(pconv_job_new(NULL, &job));
    assert_ok(pconv_job_add_input_memory(job, stacks, strlen(stacks), NULL));
    assert_ok(pconv_job_load(job, &profile));
    assert_error(pconv_profile_write(profile, path.text, "pprof"), PCONV_ERROR_USAGE, "recording");
    assert_error(pconv_check_output(path.text), PCONV_ERROR_USAGE, "recording");
    assert_file_holds(path.text, "PERFILE2");
    pconv_profile_free(profile);
    pconv_job_free(job);
    unlink(path.text);
}

static pconv_recorder *open_or_skip(const char *path)
{
    pconv_recorder *recorder = NULL;
    pconv_error *error = pconv_recorder_open(NULL, PCONV_SCOPE_THREAD, 0, path, &recorder);
    if (error) {
        assert_int_equal(pconv_error_get_code(error), PCONV_ERROR_SYSTEM);
        print_message("%s\n", pconv_error_get_message(error));
        pconv_error_free(error);
        skip();
    }
    return recorder;
}

static void a_recorder_moves_the_previous_file_only_when_it_publishes(void **state)
{
    (void)state;
    struct path path = scratch_path("perf.data"), old = scratch_path("perf.data.old");
    pconv_error *(*const endings[])(pconv_recorder *) = {pconv_recorder_finish,
                                                         pconv_recorder_publish};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        write_file(path.text, "previous");
        pconv_recorder *recorder = open_or_skip(path.text);
        assert_ok(pconv_recorder_collect(recorder, 0));
        pconv_recorder_free(recorder);
        assert_file_holds(path.text, "previous");

        recorder = open_or_skip(path.text);
        assert_ok(endings[i](recorder));
        pconv_recorder_free(recorder);
        assert_file_holds(old.text, "previous");
        assert_error(pconv_check_output(path.text), PCONV_ERROR_USAGE, "recording");
        unlink(old.text);
    }
    unlink(path.text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_profile_is_not_written_over_a_recording),
        cmocka_unit_test(a_recorder_moves_the_previous_file_only_when_it_publishes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
