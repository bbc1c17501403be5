#include "model/symbol_status.h"

const char *symbol_kind_name(enum symbol_kind kind)
{
    static const char *const names[] = {
        [SYMBOLS_NONE] = "",
        [SYMBOLS_INPUT] = "input",
        [SYMBOLS_DWARF] = "dwarf",
        [SYMBOLS_SYMTAB] = "symtab",
        [SYMBOLS_MINIDEBUGINFO] = "minidebuginfo",
        [SYMBOLS_DYNSYM] = "dynsym",
        [SYMBOLS_GOPCLNTAB] = "gopclntab",
        [SYMBOLS_KALLSYMS] = "kallsyms",
        [SYMBOLS_KSYMBOL] = "ksymbol",
        [SYMBOLS_JITDUMP] = "jitdump",
        [SYMBOLS_PERF_MAP] = "perf-map",
    };
    return names[kind];
}

const char *gap_reason_words(enum gap_reason reason, const char *detail)
{
    static const char *const words[] = {
        [REASON_NONE] = "",
        [REASON_NO_SYMBOLIZE] = "not looked up, as --no-symbolize asks",
        [REASON_NO_NATIVE] = "not looked up, as --no-native asks",
        [REASON_NO_JIT] = "generated code that --no-jit leaves unnamed",
        [REASON_NOT_FOUND] =
            "the file was not found; name its folder with --debug-dir, or the root of its file system with --symfs",
        [REASON_STRIPPED] =
            "the file is stripped; install its debug package, or name the folder of its debug file with --debug-dir",
        [REASON_STRIPPED_VDSO] =
            "the vDSO names only its entry points; the rest is in the kernel's debug package",
        [REASON_OPAQUE_CODE] = "there are no symbols for this kind of code",
        [REASON_UNLISTED_JIT_CODE] = "generated code that no perf map or jitdump lists",
        [REASON_FREED_BY_JVM] =
            "other code was there at the time, which the JVM has freed; run java with -XX:-MethodFlushing",
        [REASON_AMBIGUOUS] =
            "several functions had these addresses, and nothing shows which of them ran; a jitdump and perf record -k mono would",
        [REASON_NOT_COVERED] = "no symbol covers these addresses",
        [REASON_UNMAPPED] = "outside every known mapping",
        [REASON_UNNAMED_IN_INPUT] = "the input has no names for these addresses",
        [REASON_UNKNOWN_INTERPRETER_ID] = "the interpreter's table has no symbol with this id",
    };
    return words[reason] ? words[reason] : detail;
}
