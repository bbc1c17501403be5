#include "base/parallel.h"
#include "convert/lookup/space.h"
#include "symbols/jit/ambiguity.h"

#define SLICE 4096

struct question {
    uint64_t offset;
    uint32_t part;
    uint32_t answer;
};

/* Questions about one part, which one thread answers. */
struct slice {
    const struct question *questions;
    size_t count;
    struct answers answers;
    pconv_frame *frames;
};

void forget_answers(pconv_symbols *symbols)
{
    VEC_EACH (slice, &symbols->slices) {
        answers_deinit(&(*slice)->answers);
        free((*slice)->frames);
        free(*slice);
    }
    symbols->slices.count = symbols->answers.count = 0;
}

static uint64_t file_offset_of(const struct elf_file *elf, uint64_t address)
{
    VEC_EACH (segment, &elf->loads)
        if (address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    return address;
}

/* Leaves question->part NO_ID for an address that lies in none. */
static void place(const pconv_symbols *symbols, pconv_answer *answer, struct question *question)
{
    const struct history *history = &symbols->history;
    uint64_t address = answer->offset = question->offset = answer->address;
    struct validity ignored = ALWAYS;
    struct jit_hit hit =
        jit_index_find(&symbols->jit, symbols->space, address, symbols->time, &ignored);
    if (hit.source != NO_ID) {
        question->part = (uint32_t)history->files.files.count + hit.source;
        question->offset =
            jit_offset(symbols->jit.sources.items[hit.source].table, hit.code, address);
        answer->module = symbols->jit.sources.items[hit.source].found_at;
        return;
    }
    uint32_t id = history_find_region(history, symbols->space, address, UINT64_MAX, &ignored);
    if (id == NO_ID &&
        (symbols->locator.options->kallsyms || (symbols->origin.is_live && address >> 63)))
        id = history_find_region(history, KERNEL_SPACE, address, UINT64_MAX, &ignored);
    if (id == NO_ID)
        return;
    const struct region *region = &history->regions.items[id];
    question->part = region->file;
    question->offset = address - region->start + region->offset;
    answer->offset = symbols->elf ? file_offset_of(symbols->elf, address) : question->offset;
    answer->module =
        symbols->elf ? symbols->elf->path : history->files.files.items[region->file].path;
}

/* Takes from the latest code's frame what does not hold for earlier code at its address. */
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

static pconv_error *mark_reused(const pconv_symbols *symbols, const struct jit_table *table,
                                struct slice *slice)
{
    if (!symbols->marks_ambiguous || !table->ranges.has_overlaps ||
        (table->is_dump && symbols->has_time))
        return NULL;
    SCOPED(ambiguity_deinit)
    struct ambiguity ambiguity = {.table = table,
                                  .as_written = symbols->locator.options->no_demangle};
    for (size_t i = 0; i < slice->count; i++) {
        const pconv_answer *answer = &symbols->answers.items[slice->questions[i].answer];
        if (answer->frame)
            TRY(allow_for_reuse(&ambiguity, answer->address, &slice->answers.arena,
                                &slice->frames[answer->frame - slice->frames]));
    }
    return NULL;
}

static pconv_error *answer_slice(void *context, unsigned worker, size_t number)
{
    (void)worker;
    pconv_symbols *symbols = context;
    struct slice *slice = symbols->slices.items[number];
    const struct part *part = &symbols->parts.items[slice->questions->part];
    struct answers *found = &slice->answers;
    uint64_t offsets[SLICE];
    for (size_t i = 0; i < slice->count; i++)
        offsets[i] = slice->questions[i].offset;
    TRY(source_look_up(&part->source, offsets, slice->count, found));
    TRY_ALLOC(slice->frames = calloc(found->lines.count + 1, sizeof *slice->frames));

    for (size_t i = 0, next = 0; i < slice->count; i++) {
        pconv_answer *answer = &symbols->answers.items[slice->questions[i].answer];
        answer->kind = part->kind;
        answer->build_id = *part->build_id.hex ? part->build_id.hex : NULL;
        answer->reason =
            part->source.reason.size ? part->source.reason.data : "no symbol covers this address";
        const pconv_frame **link = &answer->frame;
        for (; next < found->ends.items[i]; next++) {
            const struct answer_line *line = &found->lines.items[next];
            const struct answer_function *function = &found->functions.items[line->function];
            slice->frames[next] = (pconv_frame){NULL,
                                                function->name,
                                                function->system_name,
                                                function->origin.file,
                                                line->number,
                                                function->origin.start_line,
                                                line->discriminator};
            *link = &slice->frames[next];
            link = &slice->frames[next].caller;
            answer->reason = NULL;
        }
    }
    return part->jit ? mark_reused(symbols, part->jit->table, slice) : NULL;
}

static pconv_error *add_slice(pconv_symbols *symbols, const struct question *questions,
                              size_t count)
{
    struct part *part = &symbols->parts.items[questions->part];
    TRY(part_open(symbols, part));
    text_string(&part->source.reason);
    TRY(vec_reserve(&symbols->slices, 1));
    struct slice *slice = malloc(sizeof *slice);
    TRY_ALLOC(slice);
    *slice = (struct slice){questions, count, {symbols->locator.options, true}};
    return vec_push(&symbols->slices, slice);
}

/* By part, and within each by offset. */
static pconv_error *sort_questions(struct question *questions, size_t count)
{
    TRY(sort_by_key(questions, count, sizeof *questions));
    size_t same = 1;
    while (same < count && questions[same].part == questions->part)
        same++;
    if (same >= count)
        return NULL;
    AUTO_FREE struct {
        uint64_t part;
        struct question question;
    } *keyed = calloc(count, sizeof *keyed);
    TRY_ALLOC(keyed);
    for (size_t i = 0; i < count; i++) {
        keyed[i].part = questions[i].part;
        keyed[i].question = questions[i];
    }
    TRY(sort_by_key(keyed, count, sizeof *keyed));
    for (size_t i = 0; i < count; i++)
        questions[i] = keyed[i].question;
    return NULL;
}

static pconv_error *look_up(pconv_symbols *symbols, const uint64_t *addresses, size_t count)
{
    if (count > INT32_MAX)
        return error_new(PCONV_ERROR_USAGE, "at most %d addresses can be looked up at once",
                         INT32_MAX);
    AUTO_FREE VEC(struct question) questions = {0};
    TRY(vec_reserve(&symbols->answers, count));
    TRY(vec_reserve(&questions, count));
    const char *unplaced = symbols->history.spaces.items[symbols->space].regions.ranges.count
                               ? "no executable mapping holds this address"
                               : "no code is listed at this address";
    for (uint32_t i = 0; i < count; i++) {
        struct question question = {.part = NO_ID, .answer = i};
        symbols->answers.items[symbols->answers.count++] =
            (pconv_answer){addresses[i], .reason = unplaced};
        place(symbols, vec_last(&symbols->answers), &question);
        if (question.part != NO_ID)
            questions.items[questions.count++] = question;
    }
    TRY(sort_questions(questions.items, questions.count));
    for (size_t first = 0, end = 0; first < questions.count; first = end) {
        while (end < MIN(questions.count, first + SLICE) &&
               questions.items[end].part == questions.items[first].part)
            end++;
        TRY(add_slice(symbols, &questions.items[first], end - first));
    }
    unsigned threads = count < SLICE ? 1 : settings_threads(symbols->locator.options);
    TRY(parallel_run(
        &(struct parallel_job){symbols->slices.count, threads, symbols, answer_slice, NULL}));
    VEC_EACH (slice, &symbols->slices)
        TRY(source_report_gaps(&symbols->parts.items[(*slice)->questions->part].source,
                               &(*slice)->answers, &symbols->feedback));
    return NULL;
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
