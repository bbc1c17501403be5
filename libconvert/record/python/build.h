/* Recognizes a build of CPython in an ELF file. */
#pragma once

#include "process/history.h"
#include "record/python/walk.h"
#include "symbols/elf/file.h"

/* The code of _PyEval_EvalFrameDefault, and the part of it that the compiler has set apart. */
struct loop_code {
    uint64_t starts[2], sizes[2];
};

struct python_build {
    const char *obstacle; /* why its frames cannot be read, or NULL */
    struct python_interpreter interpreter;
    struct loop_code loop;
    GElf_Phdr code[4]; /* its executable segments */
};

/* Leaves *build NULL unless the file holds an interpreter. The caller frees it. */
MUST_CHECK pconv_error *python_build_read(const struct elf_file *file, const char *path,
                                          struct python_build **build);
/* Gives the build with the addresses that it has in this mapping. False if they cannot be told. */
bool python_build_place(const struct python_build *build, const struct map_record *map,
                        struct python_build *placed);
