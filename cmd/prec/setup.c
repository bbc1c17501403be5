#include "prec/setup.h"

#include "prec/hooks.h"
#include "prec/programs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define PROBE_MILLISECONDS 3000

#define NODE_OPTIONS "--perf-prof --interpreted-frames-native-stack"
/* -XX:-MethodFlushing keeps the JVM from reusing addresses, since its perf map has no times. */
#define JVM_OPTIONS "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer -XX:-MethodFlushing"
/* JDK 8 would refuse these, and does not read the variable that they go into. */
#define NEW_JVM_OPTIONS "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
#define ERLANG_OPTIONS "+JPperf true"

enum kind {
    NODE,
    JVM,
    DOTNET,
    ERLANG,
    JULIA,
    RUBY,
    PHP,
    PYTHON,
};

static const struct {
    const char *name;     /* as the library has it */
    const char *variable; /* in which a user would ask for its files, if not in the command */
    const char *request;  /* the text that does so */
    const char *advice;
} kinds[RUNTIME_KINDS] = {
    [NODE] = {"Node", "NODE_OPTIONS", "--perf-prof", "NODE_OPTIONS='" NODE_OPTIONS "'"},
    [JVM] = {"the JVM", "JAVA_TOOL_OPTIONS", "DumpPerfMapAtExit"},
    [DOTNET] = {".NET", "DOTNET_PerfMapEnabled", "DOTNET_PerfMapEnabled",
                "DOTNET_PerfMapEnabled=1 DOTNET_PerfMapStubGranularity=2"},
    [ERLANG] = {"Erlang", "ERL_FLAGS", "+JPperf", "ERL_AFLAGS='" ERLANG_OPTIONS "'"},
    [JULIA] = {"Julia", "ENABLE_JITPROFILING", "ENABLE_JITPROFILING", "ENABLE_JITPROFILING=1"},
    [RUBY] = {"Ruby", "RUBYOPT", "jit-perf", "--yjit-perf (Ruby 3.3 or later)"},
    [PHP] = {"PHP", "PHP_INI_SCAN_DIR", "jit_debug", "-d opcache.jit_debug=0x10, if its JIT is on"},
    [PYTHON] = {"Python"},
};

static const char *value_of(const char *variable)
{
    const char *value = getenv(variable);
    return value ? value : "";
}

static char *join(const struct request *request, const char *variable, const char *first,
                  const char *between, const char *second)
{
    char *assignment;
    if (asprintf(&assignment, "%s=%s%s%s", variable, first, between, second) < 0)
        fail(request->command, "out of memory");
    return assignment;
}

/* Ours come first, so that the user's own options win. */
static char *with_options(const struct request *request, const char *variable, const char *options)
{
    return join(request, variable, options, *value_of(variable) ? " " : "", value_of(variable));
}

static void assign(struct setup *setup, enum kind kind, char *assignment)
{
    setup->assignments[setup->assignment_count++] = assignment;
    setup->is_set[kind] = true;
}

static void assign_if_unset(struct setup *setup, const struct request *request, enum kind kind,
                            const char *variable, const char *value)
{
    if (!getenv(variable))
        assign(setup, kind, join(request, variable, value, "", ""));
}

static bool command_is(const struct request *request, const char *program)
{
    const char *name = basename(*request->words);
    return strncmp(name, program, strlen(program)) == 0 &&
           !name[strlen(program) + strspn(name + strlen(program), "0123456789.")];
}

/* The programs of this name that the command is likely to run: itself, its neighbour, and those on
 * PATH. */
static void find_likely(const struct request *request, const char *program, struct programs *found)
{
    const char *command = *request->words, *slash = strrchr(command, '/');
    if (slash) {
        programs_add(found, command, (size_t)(slash - command), program);
        if (command_is(request, program))
            programs_add(found, command, (size_t)(slash - command), slash + 1);
    } else if (command_is(request, program)) {
        programs_add_from_path(found, command);
    }
    programs_add_from_path(found, program);
}

static bool is_likely(const struct request *request, const char *program)
{
    struct programs found = {0};
    find_likely(request, program, &found);
    bool has_any = found.count;
    programs_clear(&found);
    for (size_t i = 0; i < request->word_count; i++)
        has_any |= strstr(request->words[i], program) != NULL;
    return has_any;
}

/* An older version exits if its options are unknown, so each likely program is asked for its
 * version with them. */
struct probe {
    char *assignment;
    struct programs programs;
    pid_t pids[MOST_PROGRAMS];
};

static struct probe start_probe(const struct request *request, const char *program, char *option,
                                char *assignment)
{
    struct probe probe = {assignment};
    find_likely(request, program, &probe.programs);
    for (size_t i = 0; i < probe.programs.count; i++)
        probe.pids[i] = program_start((char *[]){probe.programs.paths[i], option, NULL},
                                      (char *[]){assignment, NULL});
    return probe;
}

static void finish_probe(struct setup *setup, enum kind kind, struct probe *probe, bool may_assign)
{
    for (size_t i = 0; i < probe->programs.count; i++) {
        /* With these two, a version manager's stand-in says that it has no program to run. */
        int status = program_await(probe->pids[i], PROBE_MILLISECONDS);
        may_assign &= status == 0 || status == 126 || status == 127;
    }
    programs_clear(&probe->programs);
    if (may_assign)
        assign(setup, kind, probe->assignment);
    else
        free(probe->assignment);
}

static void put_into_command(struct setup *setup, const struct request *request,
                             char *const *options, size_t count)
{
    setup->words = calloc(request->word_count + count + 1, sizeof *setup->words);
    if (!setup->words)
        fail(request->command, "out of memory");
    *setup->words = *request->words;
    memcpy(setup->words + 1, options, count * sizeof *options);
    memcpy(setup->words + 1 + count, request->words + 1,
           (request->word_count - 1) * sizeof *setup->words);
}

/* Of the JDK's programs, only java reads JDK_JAVA_OPTIONS. */
static void set_up_jvm(struct setup *setup, const struct request *request)
{
    static const char *const tools[] = {"javac", "javadoc", "javap", "jar", "jdeps", "jlink"};
    static char *const options[] = {"-J-XX:+IgnoreUnrecognizedVMOptions",
                                    "-J-XX:+UnlockDiagnosticVMOptions", "-J-XX:+DumpPerfMapAtExit"};
    assign(setup, JVM, with_options(request, "JAVA_TOOL_OPTIONS", JVM_OPTIONS));
    assign(setup, JVM, with_options(request, "JDK_JAVA_OPTIONS", NEW_JVM_OPTIONS));
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (command_is(request, tools[i]))
            put_into_command(setup, request, options, COUNT_OF(options));
}

/* Only Node's own command line can send its files elsewhere than the current folder. The log named
 * + is a temporary file. */
static void set_up_node_directly(struct setup *setup, const struct request *request)
{
    static char *const options[] = {"--perf-basic-prof", "--interpreted-frames-native-stack",
                                    "--no-logfile-per-isolate", "--logfile=+"};
    struct programs found = {0};
    find_likely(request, basename(*request->words), &found);
    char *trial[] = {*found.paths, options[0], options[1], options[2],
                     options[3],   "--eval=0", NULL};
    bool is_accepted =
        found.count && program_await(program_start(trial, (char *[]){"NODE_OPTIONS", NULL}),
                                     PROBE_MILLISECONDS) == 0;
    programs_clear(&found);
    if (!is_accepted)
        return;
    put_into_command(setup, request, options, COUNT_OF(options));
    setup->is_set[NODE] = setup->node_writes_map = true;
}

/* To PHP, an empty entry in the list stands for its usual folder, and an empty list for none. */
static void add_hooks(struct setup *setup, const struct request *request)
{
    char *ruby = is_likely(request, "ruby") ? hook_for_ruby() : NULL;
    char *php = is_likely(request, "php") ? hook_for_php() : NULL;
    const char *libraries = value_of("RUBYLIB"), *folders = getenv("PHP_INI_SCAN_DIR");
    if (ruby)
        assign(setup, RUBY, join(request, "RUBYLIB", libraries, *libraries ? ":" : "", ruby));
    if (php)
        assign(setup, PHP,
               join(request, "PHP_INI_SCAN_DIR", php, folders && !*folders ? "" : ":",
                    folders ? folders : ""));
    free(ruby);
    free(php);
}

static void note_requests(struct setup *setup, const struct request *request)
{
    for (size_t kind = 0; kind < PYTHON; kind++) {
        setup->was_asked_for[kind] = strstr(value_of(kinds[kind].variable), kinds[kind].request);
        for (size_t i = 0; i < request->word_count; i++)
            setup->was_asked_for[kind] |= strstr(request->words[i], kinds[kind].request) != NULL;
    }
    setup->was_asked_for[JVM] |= strstr(value_of("JDK_JAVA_OPTIONS"), kinds[JVM].request) != NULL;
    setup->was_asked_for[ERLANG] |= strstr(value_of("ERL_AFLAGS"), kinds[ERLANG].request) != NULL;
    setup->was_asked_for[DOTNET] |= getenv(kinds[DOTNET].variable) != NULL;
}

void setup_report(const struct setup *setup, const struct request *request)
{
    if (!setup->assignment_count)
        return;
    fprintf(stderr, "%s: set", request->command->name);
    for (size_t i = 0; i < setup->assignment_count; i++)
        fprintf(stderr, "%s %.*s", i ? "," : "", (int)strcspn(setup->assignments[i], "="),
                setup->assignments[i]);
    fprintf(stderr, "%s, so that JIT code has names; --no-runtime-setup turns this off\n",
            setup->words ? " and options of the command" : "");
}

void setup_prepare(struct setup *setup, const struct request *request)
{
    struct probe node = start_probe(request, "node", "--version",
                                    with_options(request, "NODE_OPTIONS", NODE_OPTIONS));
    struct probe erlang =
        start_probe(request, "erl", "+V", with_options(request, "ERL_AFLAGS", ERLANG_OPTIONS));
    note_requests(setup, request);
    /* If Node cannot write to its folder, it prints its log on standard output, or even aborts. */
    bool can_write_here = access(".", W_OK) == 0;
    finish_probe(setup, NODE, &node, can_write_here);
    if (!setup->is_set[NODE] && command_is(request, "node"))
        set_up_node_directly(setup, request);
    set_up_jvm(setup, request);
    assign_if_unset(setup, request, DOTNET, "DOTNET_PerfMapEnabled", "1");
    assign_if_unset(setup, request, DOTNET, "DOTNET_PerfMapStubGranularity", "2");
    finish_probe(setup, ERLANG, &erlang, erlang.programs.count > 0);
    assign_if_unset(setup, request, JULIA, "ENABLE_JITPROFILING", "1");
    add_hooks(setup, request);
}

/* Python 3.12 knows only the first variable, and later versions prefer the second. */
void setup_add_python(struct setup *setup, const struct request *request)
{
    bool is_chosen = getenv("PYTHONPERFSUPPORT") || getenv("PYTHON_PERF_JIT_SUPPORT");
    for (size_t i = 1; i < request->word_count; i++)
        is_chosen |= strncmp(request->words[i], "-Xperf", strlen("-Xperf")) == 0 ||
                     (strcmp(request->words[i - 1], "-X") == 0 &&
                      strncmp(request->words[i], "perf", strlen("perf")) == 0);
    if (is_chosen || !setup->assignment_count)
        return;
    assign_if_unset(setup, request, PYTHON, "PYTHONPERFSUPPORT", "1");
    assign_if_unset(setup, request, PYTHON, "PYTHON_PERF_JIT_SUPPORT", "1");
}

char **setup_apply(const struct setup *setup, const struct request *request)
{
    for (size_t i = 0; i < setup->assignment_count; i++)
        putenv(setup->assignments[i]);
    return setup->words ? setup->words : request->words;
}

static size_t kind_named(const char *runtime)
{
    size_t kind = 0;
    while (kind < RUNTIME_KINDS && strcmp(kinds[kind].name, runtime) != 0)
        kind++;
    return kind;
}

bool setup_caused_files(const struct setup *setup, const char *runtime)
{
    size_t kind = kind_named(runtime);
    return kind < RUNTIME_KINDS && setup->is_set[kind] && !setup->was_asked_for[kind];
}

const char *setup_advice(const char *runtime)
{
    size_t kind = kind_named(runtime);
    return kind < RUNTIME_KINDS ? kinds[kind].advice : NULL;
}
