#include "process/runtime.h"

#include <fnmatch.h>

/* If a process has several, as when Python embeds a JVM, the one listed first has the JIT. */
static const struct runtime runtimes[] = {
    {"the JVM",
     {"libjvm.so"},
     "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-MethodFlushing; jcmd PID Compiler.perfmap writes the map while it runs",
     .never_forks = true,
     .writes_snapshots = true},
    {".NET",
     {"libcoreclr.so"},
     "set DOTNET_PerfMapEnabled=1 and DOTNET_PerfMapStubGranularity=2, and record with perf record -k mono",
     .advice_if_cut = ".NET 10 stops writing it unless DOTNET_PerfMapStubGranularity=2 is set",
     .never_forks = true},
    {"Node",
     {"node", "nodejs", "libnode.so*"},
     "run node with --perf-basic-prof, or with --perf-prof under perf record -k mono, and with --interpreted-frames-native-stack",
     .never_forks = true},
    {"V8",
     {"deno", "chrom[ei]*", "electron"},
     "pass V8 the flag --perf-basic-prof (through --js-flags or --v8-flags)"},
    {"Wasmtime", {"wasmtime", "libwasmtime.so"}, "run wasmtime with --profile=perfmap"},
    {"LuaJIT", {"luajit*", "libluajit*"}, "build LuaJIT with -DLUAJIT_USE_PERFTOOLS"},
    {"Erlang",
     {"beam.smp"},
     "run erl with +JPperf true under perf record -k mono",
     .never_forks = true},
    {"Ruby", {"ruby", "ruby[0-9]*", "libruby*"}, "run Ruby 3.3 or later with --yjit-perf"},
    {"PHP", {"php", "php[-0-9]*", "libphp*"}, "run php with -d opcache.jit_debug=0x10"},
    {"Julia", {"libjulia*"}, "set ENABLE_JITPROFILING=1, and record with perf record -k mono"},
    {"Python",
     {"python", "python[23]*", "libpython[23]*"},
     "prec, as root, reads those of CPython 3.9 to 3.14; or run 3.12 or later with -X perf"},
};

const struct runtime *runtime_of_file(const char *path)
{
    const char *name = file_name_of(path);
    for (const struct runtime *runtime = runtimes; runtime < runtimes + COUNT_OF(runtimes);
         runtime++)
        for (size_t i = 0; i < COUNT_OF(runtime->files) && runtime->files[i]; i++)
            if (*name == *runtime->files[i] && fnmatch(runtime->files[i], name, 0) == 0)
                return runtime;
    return NULL;
}

pconv_error *runtime_survey(const struct history *history, struct space_traits **traits)
{
    AUTO_FREE const struct runtime **of_file =
        calloc(history->files.files.count + 1, sizeof(struct runtime *));
    TRY_ALLOC(of_file && (*traits = calloc(history->spaces.count, sizeof **traits)));
    for (size_t id = 0; id < history->files.files.count; id++)
        of_file[id] = runtime_of_file(history_file(history, (uint32_t)id)->path);
    for (size_t id = KERNEL_SPACE + 1; id < history->spaces.count; id++) {
        const struct space *space = &history->spaces.items[id];
        struct space_traits *found = &(*traits)[id];
        if (space->parent != NO_ID)
            *found = (*traits)[space->parent];
        found->generates_code = false;
        VEC_EACH (range, &space->regions.ranges) {
            uint32_t file = history->regions.items[range->value].file;
            bool is_anonymous = history_file(history, file)->kind == CODE_ANONYMOUS;
            found->has_anonymous_code |= is_anonymous;
            found->generates_code |= is_anonymous;
            found->has_files |= !is_anonymous;
            if (of_file[file] && (!found->runtime || of_file[file] < found->runtime))
                found->runtime = of_file[file];
        }
        found->last_with_code = found->has_anonymous_code ? (uint32_t)id
                                : space->replaced == NO_ID
                                    ? NO_ID
                                    : (*traits)[space->replaced].last_with_code;
    }
    return NULL;
}
