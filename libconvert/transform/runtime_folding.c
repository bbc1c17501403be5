#include "transform/runtime_folding.h"

#include "model/rewrite.h"
#include "process/runtime.h"

#include <fnmatch.h>

/* Names that only a runtime has. */
static const char *const machinery[] = {
    /* CPython */
    "_PyEval_*",
    "PyEval_Eval*",
    "py_trampoline_evaluator",
    "_Py_trampoline_func_*",
    "_TAIL_CALL_*",
    "_PyFunction_Vectorcall",
    "*PyObject_Vectorcall*",
    "*PyObject_Call",
    "*PyObject_Call[FMNOP_]*",
    "_PyObject_FastCall*",
    "_PyObject_MakeTpCall",
    "*PyVectorcall_Call",
    "_Py_*Call*_StackRef*",
    "_Py_CheckFunctionResult",
    "_PyFrame_*",
    "_PyEvalFramePushAndInit*",
    "_PyThreadState_P[uo][sp]*Frame",
    "_PyStack_UnpackDict*",
    "*PyRun_*",
    "Py_RunMain",
    "Py_BytesMain",
    "Py_Main",
    /* Cython's */
    "__Pyx_PyObject_*Call*",
    "__Pyx_CyFunction_*all*",
    "__Pyx_PyFunction_FastCall*",
    /* V8, from its own list and from its symbol table */
    "BytecodeHandler:*",
    "Builtins_*Handler",
    "Builtin[:s]*Interpreter*",
    "Builtin[:s]*JSEntry*",
    "Builtin[:s]*JSConstruct*",
    "Builtin[:s]*JSBuiltinsConstructStub",
    "Builtin[:s]*CEntry*",
    "Builtin[:s]*Call_Receiver*",
    "Builtin[:s]*CallFunction_*",
    "Builtin[:s]*CallVarargs",
    "Builtin[:s]*CallBoundFunction",
    "Builtin[:s]*CallApiCallback*",
    "Builtin[:s]*BaselineOutOfLinePrologue*",
    "Builtin[:s]*BaselineLeaveFrame",
    "Builtin[:s]*ArgumentsAdaptorTrampoline",
    "Builtin[:s]*AdaptorWithBuiltinExitFrame*",
    "Builtin[:s]*JSRunMicrotasksEntry",
    "v8::internal::Execution::Call*",
    "v8::internal::(anonymous namespace)::Invoke(*",
    "v8::Function::Call(*",
    /* HotSpot */
    "Interpreter",
    "call_stub",
    "StubRoutines (1)",
    "StubRoutines (initial*",
    "[iv]table stub",
    "[iv]table chunks",
    "I2C/C2I adapters*",
    "JavaCalls::call*",
    /* Lua, LuaJIT and Ruby */
    "luaV_execute",
    "luaD_*call*",
    "luaD_rawrunprotected",
    "lj_BC_*",
    "lj_vm_*call*",
    "rb_vm_exec",
    "vm_exec_core",
    "vm_exec_loop",
    "vm_call_cfunc*",
    "vm_call_iseq*",
    "vm_call_method*",
    "vm_sendish",
};

/* Names that any program might have, and which count only in CPython's own module. */
static const char *const python_machinery[] = {
    "cfunction_call*",
    "cfunction_vectorcall*",
    "cfunction_enter_call",
    "method_vectorcall*",
    "vectorcall_*",
    "object_vacall",
    "slot_*",
    "wrap_*func*",
    "wrap_call",
    "wrap_init",
    "wrapperdescr_*call",
    "type_call",
    "call_method",
    "callmethod",
    "call_function*",
    "do_call_core",
    "function_code_fastcall",
    "initialize_locals",
    "clear_thread_frame",
    "clear_gen_frame",
    "gen_send_ex*",
    "gen_iternext",
    "run_mod",
    "run_eval_code_obj",
    "pyrun_*",
    "pymain_*",
    "thread_run",
    "pythread_wrapper",
};

enum verdict {
    IS_MACHINERY = 1,
    IS_MACHINERY_IN_PYTHON = 2,
};

struct folding {
    const struct profile *profile;
    uint8_t *of_function; /* enum verdict */
    bool *is_python;      /* by module */
    bool *is_hidden;      /* by frame */
};

static void folding_deinit(struct folding *folding)
{
    free(folding->of_function);
    free(folding->is_python);
    free(folding->is_hidden);
}

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if ((*patterns[i] == *name || strchr("*[", *patterns[i])) &&
            fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* Frames without a module share the entry after the last module's. */
static size_t module_number(const struct profile *profile, const struct location *location)
{
    return location->module == NO_ID ? profile->modules.count : location->module;
}

static pconv_error *judge(struct folding *folding)
{
    const struct profile *profile = folding->profile;
    TRY_ALLOC(folding->of_function = calloc(profile->functions.count + 1, 1));
    TRY_ALLOC(folding->is_python = calloc(profile->modules.count + 1, sizeof(bool)));
    for (size_t id = 0; id < profile->functions.count; id++) {
        const char *name = profile_text(profile, profile->functions.items[id].name);
        if (matches_any(name, machinery, COUNT_OF(machinery)))
            folding->of_function[id] = IS_MACHINERY;
        else if (matches_any(name, python_machinery, COUNT_OF(python_machinery)))
            folding->of_function[id] = IS_MACHINERY_IN_PYTHON;
    }
    VEC_EACH (location, &profile->locations)
        for (const struct line *line = profile_first_line(profile, location); line;
             line = profile_next_line(profile, line))
            if (folding->of_function[line->function] == IS_MACHINERY)
                folding->is_python[module_number(profile, location)] |=
                    starts_with(profile_line_name(profile, line), "_PyEval_");
    return NULL;
}

static bool is_machinery(const struct folding *folding, const struct location *location,
                         const struct line *line)
{
    uint8_t verdict = folding->of_function[line->function];
    return verdict == IS_MACHINERY ||
           (verdict && folding->is_python[module_number(folding->profile, location)]);
}

/* What was inlined into the machinery, such as Py_DECREF, is part of it. */
static bool hides(const void *context, const struct location *location, const struct line *line)
{
    const struct folding *folding = context;
    return line &&
           (is_machinery(folding, location, line) ||
            is_machinery(folding, location, profile_outer_line(folding->profile, location)));
}

static void fold_stack(const void *context, struct stack_edit *stack)
{
    const struct folding *folding = context;
    uint32_t kept = 0;
    bool leads_to_python = false;
    for (uint32_t depth = 0; depth < stack->depth; depth++) {
        uint32_t frame = stack->frames[depth];
        const struct location *location = profile_location_of(folding->profile, frame);
        /* A stripped interpreter's frames have no names. Those that lead to Python are
         * machinery. */
        bool is_glue = leads_to_python && location->line == NO_ID && location->mapping != NO_ID &&
                       folding->is_python[module_number(folding->profile, location)];
        leads_to_python |= location->kind == FRAME_JIT;
        if (!folding->is_hidden[frame] && !is_glue)
            stack->frames[kept++] = frame;
    }
    /* A stack of nothing but machinery keeps its leaf, which says more than no frame would. */
    stack->depth = kept ? kept : MIN(stack->depth, 1);
}

pconv_error *profile_fold_runtime(struct profile *profile)
{
    SCOPED(folding_deinit) struct folding folding = {profile};
    TRY(judge(&folding));
    TRY(profile_hide_lines(profile, hides, &folding, &folding.is_hidden));
    return profile_rewrite(profile, &(struct rewrite){&folding, fold_stack});
}

static bool is_of_interpreter(const struct folding *folding, const struct location *location)
{
    const struct profile *profile = folding->profile;
    const struct line *line = profile_outer_line(profile, location);
    if (line && is_machinery(folding, location, line))
        return true;
    /* A program that embeds Python has code of its own in the same file, so the name decides. */
    const struct runtime *runtime =
        location->module == NO_ID || location->kind != FRAME_NATIVE
            ? NULL
            : runtime_of_file(profile_text(profile, profile->modules.items[location->module].path));
    return runtime && same_text(runtime->name, "Python");
}

static void fold_python_stack(const void *context, struct stack_edit *stack)
{
    const struct folding *folding = context;
    uint32_t first = 0, kept = 0;
    while (first < stack->depth &&
           profile_location_of(folding->profile, stack->frames[first])->kind != FRAME_INTERPRETER)
        first++;
    if (first == stack->depth)
        return;
    for (uint32_t depth = 0; depth < stack->depth; depth++)
        if (!folding->is_hidden[stack->frames[depth]])
            stack->frames[kept++] = stack->frames[depth];
    stack->depth = kept;
}

pconv_error *profile_fold_python(struct profile *profile)
{
    SCOPED(folding_deinit) struct folding folding = {profile};
    TRY(judge(&folding));
    TRY_ALLOC(folding.is_hidden = calloc(profile->frames.count + 1, sizeof *folding.is_hidden));
    for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
        const struct location *location = profile_location_of(profile, frame);
        folding.is_hidden[frame] =
            location->kind != FRAME_INTERPRETER && is_of_interpreter(&folding, location);
    }
    return profile_rewrite(profile, &(struct rewrite){&folding, fold_python_stack});
}
