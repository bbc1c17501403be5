#include "record/python/build.h"

#include "base/cursor.h"
#include "process/runtime.h"
#include "symbols/elf/symtab.h"

#define LOOP "_PyEval_EvalFrameDefault"
#define FIRST_WITH_DEBUG_OFFSETS 13
#define UNKNOWN_VERSION "only the final releases of CPython 3.9 to 3.14 are known"

/* From 3.13 on, a row says where in the interpreter's own list of offsets each one stands. */
static const struct python_layout layouts[] = {
#include "record/python/layouts.inc"
};

static bool defines(const struct elf_file *file, const char *name)
{
    uint64_t ignored;
    return symtab_address_of(file, name, &ignored);
}

static pconv_error *read_word(const struct elf_file *file, uint64_t address, uint64_t *word)
{
    AUTO_FREE char *bytes = NULL;
    size_t size = sizeof *word;
    TRY(elf_file_load_at(file, address, &bytes, &size));
    *word = size == sizeof *word ? load_u64((const uint8_t *)bytes, false) : 0;
    return NULL;
}

/* Older versions have no number in the binary, and are known by the functions that they added. */
static pconv_error *find_minor(const struct elf_file *file, unsigned *minor)
{
    const uint64_t final_release = 0xf;
    uint64_t address, version;
    *minor = defines(file, "Py_NewRef") ? 10 : defines(file, "PyCMethod_New") ? 9 : 0;
    if (!symtab_address_of(file, "Py_Version", &address))
        return NULL;
    TRY(read_word(file, address, &version));
    *minor = version >> 24 == 3 && (version >> 4 & 0xf) == final_release ? version >> 16 & 0xff : 0;
    return NULL;
}

static pconv_error *read_debug_offsets(const struct elf_file *file, struct python_build *build)
{
    struct python_layout *layout = &build->interpreter.layout;
    uint64_t start = build->interpreter.runtime, cookie, is_free_threaded, offset;
    TRY(read_word(file, start, &cookie));
    TRY(read_word(file, start + 16, &is_free_threaded));
    if (memcmp(&cookie, "xdebugpy", sizeof cookie) != 0)
        build->obstacle = "it lacks its list of offsets";
    else if (is_free_threaded)
        build->obstacle = "free-threaded builds are not known";
#define ADDRESS_OF(name) &layout->name,
    __u32 *members[] = {PYTHON_OFFSETS(ADDRESS_OF)};
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        if (!*members[i])
            continue;
        TRY(read_word(file, start + *members[i], &offset));
        *members[i] = (__u32)offset;
    }
    return NULL;
}

static void measure_structs(struct python_interpreter *python)
{
    const struct python_layout *at = &python->layout;
    __u32 last_of_frame = MAX(MAX(at->frame_previous, at->frame_code), at->frame_instruction);
    __u32 last_of_code =
        MAX(MAX(at->code_name, at->code_file), MAX(at->code_lines, at->code_first_line));
    python->frame_size = MAX(last_of_frame + sizeof(__u64), at->frame_mark + 1);
    python->code_size = last_of_code + sizeof(__u64);
}

static pconv_error *choose_layout(const struct elf_file *file, struct python_build *build)
{
    unsigned minor;
    uint64_t runtime = 0, code_type = 0;
    TRY(find_minor(file, &minor));
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].minor == minor)
            build->interpreter.layout = layouts[i];
    build->obstacle = NULL;
    if (!build->interpreter.layout.minor)
        build->obstacle = UNKNOWN_VERSION;
    else if (file->header.e_ident[EI_CLASS] != ELFCLASS64)
        build->obstacle = "32-bit builds are not known";
    else if (!symtab_address_of(file, "_PyRuntime", &runtime) ||
             !symtab_address_of(file, "PyCode_Type", &code_type))
        build->obstacle = "it lacks the symbols _PyRuntime and PyCode_Type";
    build->interpreter.runtime = runtime;
    build->interpreter.code_type = code_type;
    if (!build->obstacle && minor >= FIRST_WITH_DEBUG_OFFSETS)
        TRY(read_debug_offsets(file, build));
    measure_structs(&build->interpreter);
    return NULL;
}

static pconv_error *find_loop(const struct elf_file *file, struct loop_code *loop)
{
    SCOPED(symbol_table_deinit) struct symbol_table table = {0};
    TRY(symtab_load(file, &table));
    VEC_EACH (symbol, &table.symbols) {
        if (!symbol->name)
            continue;
        /* That is the loop's name in Python 2. */
        bool is_old = same_text(symbol->name, "PyEval_EvalFrameEx") && !loop->sizes[0];
        size_t part = starts_with(symbol->name, LOOP ".cold");
        if (!part && !is_old && !same_text(symbol->name, LOOP))
            continue;
        loop->starts[part] = symbol->start;
        loop->sizes[part] = symbol->end - symbol->start;
    }
    return NULL;
}

pconv_error *python_build_read(const struct elf_file *file, const char *path,
                               struct python_build **read)
{
    const struct runtime *runtime = runtime_of_file(path);
    bool is_likely =
        elf_file_section(file, ".PyRuntime") || (runtime && same_text(runtime->name, "Python"));
    if (!is_likely || !defines(file, "PyEval_EvalFrameEx"))
        return NULL;
    struct python_build *build = *read = calloc(1, sizeof *build);
    TRY_ALLOC(build);
    build->obstacle = "its file cannot be read";
    size_t segments = 0;
    VEC_EACH (load, &file->loads)
        if ((load->p_flags & PF_X) && segments < COUNT_OF(build->code))
            build->code[segments++] = *load;
    TRY(find_loop(file, &build->loop));
    return choose_layout(file, build);
}

bool python_build_place(const struct python_build *build, const struct map_record *map,
                        struct python_build *placed)
{
    for (const GElf_Phdr *code = build->code; code < build->code + COUNT_OF(build->code); code++) {
        if (code->p_offset >= map->offset + map->size ||
            map->offset >= code->p_offset + code->p_filesz)
            continue;
        uint64_t bias = map->start - map->offset + code->p_offset - code->p_vaddr;
        *placed = *build;
        placed->interpreter.runtime += bias;
        placed->interpreter.code_type += bias;
        placed->loop.starts[0] += bias;
        placed->loop.starts[1] += bias;
        return true;
    }
    return false;
}
