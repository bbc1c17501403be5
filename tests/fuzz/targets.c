#include "targets.h"

#include <sys/mman.h>
#include <unistd.h>

static const struct target targets[] = {
    {"perf", fuzz_reader},          {"perf-script", fuzz_reader},
    {"bpftrace", fuzz_reader},      {"bcc", fuzz_reader},
    {"bpftool", fuzz_reader},       {"cpuprofile", fuzz_reader},
    {"collapsed", fuzz_reader},     {"pprof", fuzz_reader},
    {"speedscope", fuzz_reader},    {"chrome", fuzz_reader},
    {"jsonl", fuzz_reader},         {"jitdump", fuzz_symbol_list},
    {"perf-map", fuzz_symbol_list}, {"kallsyms", fuzz_symbol_list},
    {"maps", fuzz_symbol_list},     {"elf", fuzz_elf},
    {"go-table", fuzz_go_table},    {"unwind-rules", fuzz_unwind_rules},
    {"jfr", fuzz_reader},           {"firefox", fuzz_reader},
    {"gperftools", fuzz_reader},    {"jemalloc", fuzz_reader},
    {"otlp", fuzz_reader},          {"dtrace", fuzz_reader},
    {"bundle", fuzz_bundle},        {"index", fuzz_index},
};

/* libtraceevent loses a token when a description is malformed. */
const char *__lsan_default_suppressions(void);
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void)
{
    return "leak:libtraceevent";
}

const struct target *target_at(size_t index)
{
    return index < COUNT_OF(targets) ? &targets[index] : NULL;
}

const struct target *target_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (same_text(targets[i].name, name))
            return &targets[i];
    fprintf(stderr, "there is no target '%s'\n", name);
    exit(2);
}

bool target_try(const struct target *target, const uint8_t *bytes, size_t size)
{
    char path[32];
    int fd = memfd_create("specimen", 0);
    EXPECT(fd >= 0 && pwrite(fd, bytes, size, 0) == (ssize_t)size);
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    bool made_sense = target->run(target->name, &(struct specimen){bytes, size, fd, path});
    close(fd);
    return made_sense;
}

bool succeeds(pconv_error *error)
{
    if (!error)
        return true;
    const char *message = pconv_error_get_message(error);
    expect_harmless(message, strlen(message));
    if (pconv_error_get_code(error) > PCONV_ERROR_INPUT) {
        fprintf(stderr, "not blamed on the input: %s\n", message);
        abort();
    }
    pconv_error_free(error);
    return false;
}

/* Its comparisons would only slow the search. */
#ifdef __clang__
__attribute__((no_sanitize("coverage")))
#endif
void expect_harmless(const char *text, size_t size)
{
    const uint8_t *bytes = (const uint8_t *)text;
    for (size_t i = 0; i < size; i++) {
        EXPECT(bytes[i] >= ' ' || bytes[i] == '\t' || bytes[i] == '\n');
        EXPECT(!(i && bytes[i - 1] == 0xc2 && bytes[i] < 0xa0));
    }
}
