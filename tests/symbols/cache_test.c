/* The symbol cache, through the public interface. */
#include "tests/support/unit.h"

#include <libconvert/libconvert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char path[4096];

static void write_map(const char *mode, const char *text)
{
    FILE *file = fopen(path, mode);
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static pconv_symbols *open_map(pconv_cache *cache, pconv_options **options)
{
    pconv_symbols *symbols;
    assert_null(pconv_options_new(options));
    assert_null(pconv_options_set(*options, "perf-map", path));
    assert_null(pconv_symbols_open(*options, cache, &symbols));
    return symbols;
}

static const char *name_at(pconv_symbols *symbols, uint64_t address)
{
    assert_null(pconv_symbols_look_up(symbols, &address, 1));
    const pconv_frame *frame = pconv_symbols_answer(symbols, 0)->frame;
    return frame ? frame->function : "";
}

static void expect_name(pconv_cache *cache, uint64_t address, const char *name)
{
    pconv_options *options;
    pconv_symbols *symbols = open_map(cache, &options);
    assert_string_equal(name_at(symbols, address), name);
    pconv_symbols_free(symbols);
    pconv_options_free(options);
}

static void expect_figures(pconv_cache *cache, int loads, int extensions, int hits)
{
    assert_int_equal(pconv_cache_get_figure(cache, PCONV_CACHE_LOADS), loads);
    assert_int_equal(pconv_cache_get_figure(cache, PCONV_CACHE_EXTENSIONS), extensions);
    assert_int_equal(pconv_cache_get_figure(cache, PCONV_CACHE_HITS), hits);
}

static void a_file_that_grew_is_read_on_and_one_that_changed_is_read_anew(void **state)
{
    (void)state;
    pconv_cache *cache;
    assert_null(pconv_cache_new(0, &cache));
    write_map("w", "1000 10 first\n2000 10 sec");
    expect_name(cache, 0x1000, "first");
    expect_name(cache, 0x2000, "");
    expect_figures(cache, 1, 0, 1);

    pconv_options *options;
    pconv_symbols *earlier = open_map(cache, &options);
    write_map("a", "ond\n1008 8 over\n");
    expect_name(cache, 0x2000, "second");
    expect_name(cache, 0x1008, "over");
    assert_string_equal(name_at(earlier, 0x1008), "first");
    pconv_symbols_free(earlier);
    pconv_options_free(options);
    expect_name(cache, 0x1000, "first");
    expect_figures(cache, 1, 1, 4);

    write_map("w", "1000 10 a longer name, from another run of the program\n");
    expect_name(cache, 0x2000, "");
    expect_figures(cache, 2, 1, 4);
    pconv_cache_free(cache);
}

static void what_is_idle_stays_within_the_limit(void **state)
{
    (void)state;
    pconv_cache *cache;
    assert_null(pconv_cache_new(1, &cache));
    write_map("w", "1000 10 first\n");
    pconv_options *options;
    pconv_symbols *symbols = open_map(cache, &options);
    assert_true(pconv_cache_get_figure(cache, PCONV_CACHE_BYTES) > 1);
    assert_string_equal(name_at(symbols, 0x1000), "first");
    pconv_symbols_free(symbols);
    pconv_options_free(options);
    assert_int_equal(pconv_cache_get_figure(cache, PCONV_CACHE_BYTES), 0);
    assert_int_equal(pconv_cache_get_figure(cache, PCONV_CACHE_EVICTIONS), 1);
    pconv_cache_free(cache);
}

/* Returns the report, or NULL. */
static void *convert_demo(void *cache)
{
    pconv_job *job = NULL;
    pconv_report *report = NULL;
    if (!pconv_job_new(NULL, &job) && !pconv_job_add_input(job, "testdata/demo.data")) {
        pconv_job_set_cache(job, cache);
        pconv_error_free(pconv_job_run(job, &report));
    }
    pconv_job_free(job);
    return report;
}

static void threads_share_one_load(void **state)
{
    (void)state;
    pconv_cache *cache;
    assert_null(pconv_cache_new(0, &cache));
    pconv_report *alone = convert_demo(NULL);
    assert_non_null(strstr(pconv_report_json(alone), "\"dwarf\""));
    pthread_t threads[8];
    for (size_t i = 0; i < 8; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, convert_demo, cache), 0);
    for (size_t i = 0; i < 8; i++) {
        void *report;
        pthread_join(threads[i], &report);
        assert_string_equal(pconv_report_json(report), pconv_report_json(alone));
        pconv_report_free(report);
    }
    expect_figures(cache, 4, 0, 28); /* the symbol table, DWARF, the PLT and the call-frame rules */
    pconv_report_free(alone);
    pconv_cache_free(cache);
}

int main(void)
{
    snprintf(path, sizeof path, "%s/cache-test-%d.map", scratch_folder(), getpid());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_grew_is_read_on_and_one_that_changed_is_read_anew),
        cmocka_unit_test(what_is_idle_stays_within_the_limit),
        cmocka_unit_test(threads_share_one_load),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failed;
}
