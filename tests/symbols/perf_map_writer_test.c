#include "tests/support/unit.h"

#include "io/file.h"

#include <libconvert/perf_map.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 4
#define ENTRIES 2000

static struct text path_of(pid_t pid)
{
    struct text path = {0};
    text_format(&path, "%s/perf-%d.map", scratch_folder(), pid);
    return path;
}

static struct text take_file_of(pid_t pid)
{
    AUTO_FREE struct text path = path_of(pid);
    struct text content = {0};
    assert_null(file_load(path.data, &content));
    assert_int_equal(unlink(path.data), 0);
    text_string(&content);
    return content;
}

static void *write_entries(void *map)
{
    for (int i = 0; i < ENTRIES; i++) {
        pconv_error_free(pconv_perf_map_write(map, (void *)0xabc0, 32, "two\nlines"));
        if (i % 100 == 0)
            pconv_perf_map_close(map);
    }
    return NULL;
}

static void threads_write_whole_lines(void **state)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, write_entries, *state), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    AUTO_FREE struct text content = take_file_of(getpid()), expected = {0};
    for (int i = 0; i < THREADS * ENTRIES; i++)
        text_add(&expected, "abc0 20 two lines\n");
    assert_string_equal(content.data, text_string(&expected));
}

static void a_child_copies_and_goes_on_in_its_own_file(void **state)
{
    AUTO_FREE struct text parent = path_of(getpid());
    assert_null(pconv_perf_map_write(*state, (void *)0x10, 1, "before"));
    pid_t child = fork();
    if (!child)
        _exit(pconv_perf_map_copy(*state, parent.data) ||
              pconv_perf_map_write(*state, (void *)0x20, 2, "after"));
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    AUTO_FREE struct text ours = take_file_of(getpid()), theirs = take_file_of(child);
    assert_string_equal(ours.data, "10 1 before\n");
    assert_string_equal(theirs.data, "10 1 before\n20 2 after\n");
}

static void a_link_is_not_followed(void **state)
{
    AUTO_FREE struct text link = path_of(getpid()), target = path_of(0);
    assert_int_equal(symlink(target.data, link.data), 0);
    pconv_error *error = pconv_perf_map_open(*state);
    unlink(link.data);
    assert_non_null(error);
    assert_non_null(strstr(pconv_error_get_message(error), link.data));
    assert_int_not_equal(access(target.data, F_OK), 0);
    pconv_error_free(error);
}

static int set_up(void **state)
{
    return pconv_perf_map_new(scratch_folder(), (pconv_perf_map **)state) != NULL;
}

static int tear_down(void **state)
{
    pconv_perf_map_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(threads_write_whole_lines, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_child_copies_and_goes_on_in_its_own_file, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_link_is_not_followed, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
