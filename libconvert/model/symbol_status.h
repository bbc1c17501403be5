/* What kind of symbols named a module's addresses, and why some of them may have no name. */
#pragma once

enum symbol_kind {
    SYMBOLS_NONE,
    SYMBOLS_INPUT, /* the input came with its own names */
    SYMBOLS_DWARF,
    SYMBOLS_SYMTAB,
    SYMBOLS_MINIDEBUGINFO,
    SYMBOLS_DYNSYM,
    SYMBOLS_GOPCLNTAB,
    SYMBOLS_KALLSYMS,
    SYMBOLS_KSYMBOL,
    SYMBOLS_JITDUMP,
    SYMBOLS_PERF_MAP,
};

enum gap_reason {
    REASON_NONE,

    /* These come with a detail, which is a sentence about the file in question. */
    REASON_REFUSED, /* symbols were there, but cannot be trusted or parsed; this earns a warning */
    REASON_UNREADABLE,
    REASON_MODULE_NOT_LISTED,

    REASON_NO_SYMBOLIZE,
    REASON_NO_NATIVE,
    REASON_NO_JIT,
    REASON_NOT_FOUND,
    REASON_STRIPPED,
    REASON_STRIPPED_VDSO,
    REASON_OPAQUE_CODE,
    REASON_UNLISTED_JIT_CODE,
    REASON_FREED_BY_JVM,
    REASON_AMBIGUOUS,
    REASON_NOT_COVERED,
    REASON_UNMAPPED,
    REASON_UNNAMED_IN_INPUT,
    REASON_UNKNOWN_INTERPRETER_ID,
};

/* The word that reports use, such as "dwarf". It is empty for SYMBOLS_NONE. */
const char *symbol_kind_name(enum symbol_kind kind);

/* Why names are missing, and what to do. This is the detail itself for a reason that has one. */
const char *gap_reason_words(enum gap_reason reason, const char *detail);
