/* Passes addresses to the symbolizer's engine, and turns its answers into the public structs. */
#include "convert/lookup/space.h"
#include "model/profile.h"
#include "symbolize/engine.h"
#include "symbols/instructions.h"
#include "symbols/jit/ambiguity.h"

void forget_answers(pconv_symbols *symbols)
{
    VEC_EACH (kept, &symbols->kept) {
        arena_deinit(&kept->names);
        free(kept->frames);
    }
    symbols->kept.count = symbols->answers.count = 0;
}

static uint64_t file_offset_of(const struct elf_file *elf, uint64_t address)
{
    VEC_EACH (segment, &elf->loads)
        if (address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    return address;
}

/* Fills in the answer's module and offset, if the address lies in any code. */
static struct position place(const pconv_symbols *symbols, pconv_answer *answer)
{
    const struct code_map *map = &symbols->code;
    uint64_t address = answer->offset = answer->address;
    struct found_code code = code_map_find(map, symbols->space, address, symbols->time, &ALWAYS);
    bool has_kernel = symbols->options->symbols.kallsyms || (map->origin.is_live && address >> 63);
    if (code.generated.source == NO_ID && code.region == NO_ID && has_kernel)
        code = code_map_find(map, KERNEL_SPACE, address, symbols->time, &ALWAYS);
    struct position position = code_map_position(map, code, address);
    const struct mapped_file *file = code_map_file(map, position.part);
    if (file) {
        const struct elf_file *given = map->given_file;
        answer->offset = given ? file_offset_of(given, address) : position.offset;
        answer->module = given ? given->path : map->given_id.size ? NULL : file->path;
    } else if (position.part != NO_ID) {
        answer->module = code_map_jit(map, position.part)->found_at;
    }
    return position;
}

/* If other JIT code once lay at this address, marks the name as ambiguous or drops the line. */
static pconv_error *allow_for_reuse(struct ambiguity *ambiguity, uint64_t address,
                                    struct arena *arena, pconv_frame *frame)
{
    struct possible_codes possible;
    jit_reuse_list(ambiguity->table, &(struct code_sighting){address, ALWAYS, 0, SIZE_MAX},
                   &possible);
    if (possible.count < 2)
        return NULL;
    const char *name;
    TRY(ambiguity_name(ambiguity, &possible, &name));
    if (name) {
        TRY_ALLOC(name = arena_copy(arena, name, strlen(name)));
        *frame = (pconv_frame){.function = name, .system_name = name};
        return NULL;
    }
    bool doubts_line;
    TRY(ambiguity_doubts_line(ambiguity, &possible, &doubts_line));
    frame->line = doubts_line ? 0 : frame->line;
    return NULL;
}

static pconv_error *mark_reused(const pconv_symbols *symbols, const struct slice *slice,
                                struct kept_answers *kept)
{
    const struct jit_source *jit = code_map_jit(&symbols->code, slice->inquiry->part);
    if (!jit || !symbols->marks_ambiguous || !jit->table->ranges.has_overlaps ||
        (jit->table->is_dump && symbols->has_time))
        return NULL;
    SCOPED(ambiguity_deinit)
    struct ambiguity ambiguity = {.table = jit->table,
                                  .as_written = symbols->options->symbols.no_demangle};
    for (size_t i = 0; i < slice->count; i++) {
        const pconv_answer *answer = &symbols->answers.items[slice->questions[i].asker];
        if (answer->frame)
            TRY(allow_for_reuse(&ambiguity, answer->address, &kept->names,
                                &kept->frames[answer->frame - kept->frames]));
    }
    return NULL;
}

static enum frame_kind kind_of(const struct mapped_file *file)
{
    if (!file || file->kind == CODE_ANONYMOUS)
        return FRAME_JIT;
    return file->kind == CODE_KERNEL ? FRAME_KERNEL : FRAME_NATIVE;
}

static pconv_frame public_frame(const struct answers *found, size_t number)
{
    const struct answer_line *line = &found->lines.items[number];
    const struct answer_function *function = &found->functions.items[line->function];
    return (pconv_frame){.function = function->name,
                         .system_name = function->system_name,
                         .file = function->origin.file,
                         .line = line->number,
                         .start_line = function->origin.start_line,
                         .discriminator = line->discriminator,
                         .column = line->column,
                         .start_file = function->origin.home};
}

static pconv_error *keep_answers(void *context, const struct slice *slice, struct answers *found)
{
    pconv_symbols *symbols = context;
    TRY(vec_push(&symbols->kept, (struct kept_answers){found->arena}));
    found->arena = (struct arena){0};
    struct kept_answers *kept = vec_last(&symbols->kept);
    TRY_ALLOC(kept->frames = calloc(found->lines.count + 1, sizeof *kept->frames));

    const struct symbol_source *source = slice->source;
    struct build_id_text id = build_id_text(&source->build_id);
    const char *build_id = NULL;
    if (*id.hex)
        TRY_ALLOC(build_id = arena_copy(&kept->names, id.hex, strlen(id.hex)));
    const char *kind =
        frame_kind_name(kind_of(code_map_file(&symbols->code, slice->inquiry->part)));
    for (size_t i = 0, next = 0; i < slice->count; i++) {
        pconv_answer *answer = &symbols->answers.items[slice->questions[i].asker];
        answer->kind = kind;
        answer->build_id = build_id;
        answer->reason = source->reason ? gap_reason_words(source->reason, source->detail.data)
                                        : "no symbol covers this address";
        for (const pconv_frame **link = &answer->frame; next < found->ends.items[i]; next++) {
            kept->frames[next] = public_frame(found, next);
            *link = &kept->frames[next];
            link = &kept->frames[next].caller;
            answer->reason = NULL;
        }
    }
    return mark_reused(symbols, slice, kept);
}

/* There is one for each part of the code map. */
typedef VEC(struct inquiry) inquiry_list;

static void inquiries_deinit(inquiry_list *inquiries)
{
    VEC_EACH (inquiry, inquiries)
        free(inquiry->questions.items);
    free(inquiries->items);
}

static pconv_error *look_up(pconv_symbols *symbols, const uint64_t *addresses, size_t count)
{
    if (count > INT32_MAX)
        return error_new(PCONV_ERROR_USAGE, "at most %d addresses can be looked up at once",
                         INT32_MAX);
    SCOPED(inquiries_deinit) inquiry_list inquiries = {0};
    for (uint32_t part = 0; part < code_map_part_count(&symbols->code); part++)
        TRY(vec_push(&inquiries, (struct inquiry){part}));
    const char *unplaced = symbols->code.history.spaces.items[symbols->space].regions.ranges.count
                               ? "no executable mapping holds this address"
                               : "no code is listed at this address";
    TRY(vec_reserve(&symbols->answers, count));
    for (uint32_t i = 0; i < count; i++) {
        TRY(vec_push(&symbols->answers, (pconv_answer){addresses[i], .reason = unplaced}));
        struct position position = place(symbols, vec_last(&symbols->answers));
        if (position.part < inquiries.count)
            TRY(vec_push(&inquiries.items[position.part].questions,
                         (struct question){position.offset, .asker = i}));
    }
    unsigned threads = count < QUESTIONS_PER_SLICE ? 1 : options_threads(symbols->options);
    return engine_run(&(struct engine_job){.map = &symbols->code,
                                           .inquiries = inquiries.items,
                                           .inquiry_count = inquiries.count,
                                           .threads = threads,
                                           .keeps_nameless = true,
                                           .feedback = &symbols->feedback,
                                           .receive = keep_answers,
                                           .context = symbols});
}

pconv_error *pconv_symbols_look_up(pconv_symbols *symbols, const uint64_t *addresses, size_t count)
{
    forget_answers(symbols);
    pconv_error *error = look_up(symbols, addresses, count);
    if (error)
        forget_answers(symbols);
    return error;
}

const pconv_answer *pconv_symbols_answer(const pconv_symbols *symbols, size_t index)
{
    return index < symbols->answers.count ? &symbols->answers.items[index] : NULL;
}

pconv_error *pconv_symbols_classify_return(pconv_symbols *symbols, uint64_t address,
                                           pconv_return_kind *kind)
{
    const struct elf_file *file = symbols->code.given_file;
    *kind = PCONV_RETURN_UNKNOWN;
    if (!file || !elf_file_has_code(file) || !instructions_are_known(file->header.e_machine))
        return NULL;
    AUTO_FREE char *before = NULL, *after = NULL;
    size_t size_before = LONGEST_CALL, size_after = (size_t)2 * LONGEST_CALL;
    TRY(elf_file_load_at(file, address - LONGEST_CALL, &before, &size_before));
    TRY(elf_file_load_at(file, address, &after, &size_after));
    struct call call = {0};
    if (size_before == LONGEST_CALL)
        call = instructions_call_before(file->header.e_machine, (const uint8_t *)before);
    if (instructions_return_from_signal((const uint8_t *)after, size_after))
        *kind = PCONV_RETURN_FROM_SIGNAL;
    else
        *kind = call.may_be_direct || call.may_be_indirect ? PCONV_RETURN_AFTER_CALL
                                                           : PCONV_RETURN_NONE;
    return NULL;
}
