/* The instructions of the hottest functions, with their weights, between their source lines. */
#include "base/scan.h"
#include "base/sort.h"
#include "formats/asm/disassembler.h"
#include "formats/asm/hot_code.h"
#include "formats/common/source_files.h"
#include "formats/format.h"
#include "formats/top/top.h"
#include "io/lines.h"
#include "model/paths.h"
#include "model/quantity.h"

#include <inttypes.h>
#include <stdio.h>

#define USUAL_FUNCTIONS 5
/* A function with more instructions shows only those near its samples. */
#define LONGEST_WHOLE 200
#define CONTEXT_INSTRUCTIONS 8

struct source_file {
    uint32_t path;
    struct text content;
    VEC(char *) lines;
};

struct writer {
    const pconv_profile *view;
    struct hot_code hot;
    struct rows rows;
    struct string_pool paths;
    TABLE(struct source_file, path) files;
    /* Of the instruction that is being written, and of the one before it. */
    struct code_description here, before;
};

/* The function that is being written. */
struct listing {
    const struct hot_routine *hot;
    const struct routine *routine;
    struct machine_code code;
    struct disassembly disassembly;
    int64_t *weights; /* by instruction */
    bool *is_shown;
};

static void writer_deinit(struct writer *writer)
{
    hot_code_deinit(&writer->hot);
    rows_deinit(&writer->rows);
    pool_deinit(&writer->paths);
    VEC_EACH (file, &writer->files) {
        free(file->content.data);
        free(file->lines.items);
    }
    table_deinit(&writer->files);
    code_description_deinit(&writer->here);
    code_description_deinit(&writer->before);
}

static void listing_deinit(struct listing *listing)
{
    free(listing->code.bytes);
    disassembly_deinit(&listing->disassembly);
    free(listing->weights);
    free(listing->is_shown);
}

/* Sets *text to "" if the file or the line is not found. */
static pconv_error *find_source_line(struct writer *writer, const struct code_line *line,
                                     const char **text)
{
    struct source_file added = {0};
    size_t known = writer->files.count;
    uint32_t id;
    TRY(pool_intern(&writer->paths, line->file, &added.path));
    TRY(table_intern(&writer->files, &added, &id));
    struct source_file *file = &writer->files.items[id];
    if (id == known) {
        TRY(source_file_load(writer->view->options, line->file, &file->content));
        struct line_reader reader = line_reader_over(&file->content);
        for (struct line_span span; line_reader_take(&reader, &span);)
            TRY(vec_push(&file->lines, scan_blanks(span.text)));
    }
    *text = line->number && line->number <= file->lines.count ? file->lines.items[line->number - 1]
                                                              : "";
    return NULL;
}

static void add_margin(struct writer *writer, size_t indentation)
{
    text_format(&writer->rows.text, "%*s",
                top_quantity_width(&writer->rows) + 10 + (int)indentation, "");
}

static pconv_error *add_source_line(struct writer *writer, const struct code_line *line,
                                    size_t level)
{
    struct rows *rows = &writer->rows;
    const char *found = "";
    TRY(find_source_line(writer, line, &found));
    AUTO_FREE char *copy = strdup(found);
    TRY_ALLOC(copy);
    add_margin(writer, 2 * level);
    rows_set_style(rows, STYLE_BLUE);
    text_add_printable(&rows->text, file_name_of(line->file));
    text_format(&rows->text, ":%u%s", line->number, *copy ? "  " : "");
    text_add_source_line(&rows->text, copy);
    rows_set_style(rows, STYLE_PLAIN);
    text_add_char(&rows->text, '\n');
    return NULL;
}

static pconv_error *add_printable_name(struct writer *writer, const char *name, const char *remark)
{
    AUTO_FREE struct text printable = {0};
    text_add_printable(&printable, name);
    TRY(text_error(&printable));
    return rows_add_name(&writer->rows, text_string(&printable), STYLE_PLAIN, remark);
}

/* The line at this many levels of inlining from the function itself, or NULL. */
static const struct code_line *line_at(const struct code_description *description, size_t level)
{
    size_t count = description->lines.count;
    return level < count ? &description->lines.items[count - 1 - level] : NULL;
}

/* Adds the source lines and inlined calls in which this instruction differs from the last one. */
static pconv_error *add_source(struct writer *writer, const struct listing *listing,
                               uint64_t address)
{
    struct code_description older = writer->before;
    writer->before = writer->here;
    writer->here = older;
    TRY(writer->view->code->describe(listing->routine, address, &writer->here));
    bool is_same = true;
    for (size_t level = 0; level < writer->here.lines.count; level++) {
        const struct code_line *line = line_at(&writer->here, level),
                               *last = line_at(&writer->before, level);
        is_same = is_same && last && same_text(line->function, last->function);
        if (!is_same && level) {
            add_margin(writer, 2 * level);
            text_add(&writer->rows.text, "inlined ");
            TRY(add_printable_name(writer, line->function, ""));
        }
        /* On coming back from an inlined call, its caller's line is shown again. */
        bool has_returned =
            !line_at(&writer->here, level + 1) && line_at(&writer->before, level + 1);
        is_same = is_same && !has_returned && line->number == last->number &&
                  same_text(line->file ? line->file : "", last->file ? last->file : "");
        if (!is_same && line->file && line->number)
            TRY(add_source_line(writer, line, level));
    }
    return NULL;
}

static pconv_error *add_target(struct writer *writer, const struct listing *listing,
                               uint64_t target)
{
    struct text *text = &writer->rows.text;
    if (target - listing->code.address < listing->code.size) {
        text_format(text, "  <+%#" PRIx64 ">\n", target - listing->code.address);
        return NULL;
    }
    SCOPED(code_description_deinit) struct code_description there = {0};
    AUTO_FREE struct text name = {0};
    TRY(writer->view->code->describe(listing->routine, target, &there));
    if (there.lines.count)
        text_add(&name, vec_last(&there.lines)->function);
    else if (there.has_start && there.module)
        name_add_unnamed(&name, there.module, there.start_offset);
    char distance[24] = "";
    if (name.size && there.has_start && there.distance)
        snprintf(distance, sizeof distance, "+%#" PRIx64, there.distance);
    text_add(text, name.size ? "  " : "");
    return add_printable_name(writer, text_string(&name), distance);
}

static pconv_error *add_instruction(struct writer *writer, const struct listing *listing,
                                    size_t number)
{
    const struct instruction *instruction = &listing->disassembly.instructions.items[number];
    struct rows *rows = &writer->rows;
    int64_t weight = listing->weights[number];
    TRY(add_source(writer, listing, instruction->address));
    if (weight) {
        top_add_quantity(rows, writer->view, weight);
        rows_add_percent(rows, percent_of((double)weight, (double)listing->hot->weight));
        text_add(&rows->text, "  ");
    } else {
        add_margin(writer, 0);
    }
    text_format(&rows->text, "%8" PRIx64 ":  %s", instruction->address,
                pool_text(&listing->disassembly.texts, instruction->text));
    if (instruction->has_target)
        return add_target(writer, listing, instruction->target);
    text_add_char(&rows->text, '\n');
    return NULL;
}

static pconv_error *decode_and_weigh(struct listing *listing)
{
    AUTO_FREE VEC(uint64_t) starts = {0};
    VEC_EACH (place, &listing->hot->places)
        if (place->is_exact)
            TRY(vec_push(&starts, listing->code.address + place->distance));
    TRY(disassemble(&listing->code, starts.items, starts.count, &listing->disassembly));
    size_t count = listing->disassembly.instructions.count;
    TRY_ALLOC(listing->weights = calloc(count, sizeof *listing->weights));
    TRY_ALLOC(listing->is_shown = calloc(count, sizeof *listing->is_shown));
    memset(listing->is_shown, count <= LONGEST_WHOLE, count);
    VEC_EACH (place, &listing->hot->places) {
        size_t after = vec_count_up_to(&listing->disassembly.instructions,
                                       listing->code.address + place->distance);
        if (!after || place->distance >= listing->code.size)
            continue;
        listing->weights[after - 1] += place->weight;
        size_t first = after - 1 - MIN(after - 1, CONTEXT_INSTRUCTIONS);
        memset(listing->is_shown + first, true, MIN(after + CONTEXT_INSTRUCTIONS, count) - first);
    }
    return NULL;
}

static pconv_error *add_instructions(struct writer *writer, struct listing *listing)
{
    TRY(decode_and_weigh(listing));
    for (size_t i = 0; i < listing->disassembly.instructions.count; i++) {
        if (!i || !listing->is_shown[i - 1])
            writer->here.lines.count = 0;
        if (listing->is_shown[i]) {
            TRY(add_instruction(writer, listing, i));
        } else if (!i || listing->is_shown[i - 1]) {
            add_margin(writer, 0);
            text_add(&writer->rows.text, "     ...\n");
        }
    }
    return NULL;
}

/* Says why a function's code cannot be shown, or returns NULL if it can. */
static const char *find_lack(const struct writer *writer, const struct listing *listing)
{
    if (listing->code.bytes)
        return disassembler_knows(listing->code.machine) ? NULL
                                                         : "it is neither x86 nor AArch64 code";
    const struct module *module =
        listing->routine ? &writer->view->profile->modules.items[listing->routine->module] : NULL;
    if (module && module->kind == FRAME_KERNEL)
        return "the kernel's code needs --vmlinux";
    if (module && module->kind == FRAME_JIT)
        return "generated code needs a jitdump that holds it";
    return "it takes a recording, and the binary that ran";
}

static pconv_error *add_function(struct writer *writer, const struct hot_routine *hot, double whole)
{
    const struct profile *profile = writer->view->profile;
    SCOPED(listing_deinit)
    struct listing listing = {hot,
                              hot->routine ? &profile->routines.items[hot->routine - 1] : NULL};
    if (listing.routine && listing.routine->map)
        TRY(writer->view->code->read(listing.routine, &listing.code));
    AUTO_FREE struct text remark = {0};
    const char *name = pool_text(&writer->hot.captions.texts, hot->caption),
               *module = pool_text(&writer->hot.captions.texts, hot->module);
    if (*module && !caption_tells_module(name, module))
        text_format(&remark, "  (%s)", module);
    text_add_char(&writer->rows.text, '\n');
    top_add_quantity(&writer->rows, writer->view, hot->weight);
    rows_add_percent(&writer->rows, percent_of((double)hot->weight, whole));
    text_add(&writer->rows.text, "  ");
    TRY(rows_add_name(&writer->rows, name, STYLE_BOLD, text_string(&remark)));
    const char *lack = find_lack(writer, &listing);
    if (!lack)
        return add_instructions(writer, &listing);
    add_margin(writer, 0);
    text_format(&writer->rows.text, "not shown: %s\n", lack);
    return NULL;
}

static pconv_error *write_asm(const pconv_profile *view, pconv_sink *sink)
{
    if (view->comparison)
        return error_new(
            PCONV_ERROR_USAGE,
            "two runs need not share their instructions; leave out --diff, or use -t source");
    if (view->main_event == NO_ID)
        return NULL;
    SCOPED(writer_deinit) struct writer writer = {view, .rows = rows_for(view, sink)};
    TRY(hot_code_init(&writer.hot, view));
    top_add_headline(&writer.rows.text, view);
    text_add(&writer.rows.text, "; an instruction's share is of its function\n");
    double whole =
        (double)(view_counts_samples(view) ? view_event(view)->count : view_event(view)->weight);
    size_t most = view->options->limit ? view->options->limit : USUAL_FUNCTIONS;
    for (size_t i = 0; i < MIN(writer.hot.routines.count, most); i++)
        TRY(add_function(&writer, &writer.hot.routines.items[i], whole));
    return rows_write(&writer.rows);
}

const pconv_format asm_format = {
    .size = sizeof(pconv_format),
    .name = "asm",
    .description = "the hottest functions' instructions, with weights and source lines",
    .write = write_asm,
    .traits = PCONV_FORMAT_ONE_EVENT | FORMAT_SHOWS_CODE,
};
