#include "symbols/dwarf/lines.h"

#include "base/text.h"

#include <dwarf.h>

struct decoder {
    struct line_table *table;
    const struct line_program *program;
    VEC(const char *) folders;
    struct text path;
    unsigned version;
    size_t offset_size;
    uint8_t instruction_size, line_range, opcode_base;
    int line_base;
    const uint8_t *operand_counts; /* of opcode 1 onwards */

    struct line_row row;
    size_t sequence_start;
};

static void decoder_deinit(struct decoder *decoder)
{
    free(decoder->folders.items);
    free(decoder->path.data);
}

static void add_path_part(struct text *path, const char *part)
{
    if (!part || !*part)
        return;
    if (part[0] == '/')
        path->size = 0;
    if (path->size && path->data[path->size - 1] != '/')
        text_add_char(path, '/');
    text_add(path, part);
}

static pconv_error *add_file(struct decoder *decoder, const char *name, uint64_t folder)
{
    struct text *path = &decoder->path;
    path->size = 0;
    /* Folder 0 is the unit's own, and the others may be relative to it. */
    if (folder)
        add_path_part(path, decoder->program->unit_folder);
    if (folder < decoder->folders.count)
        add_path_part(path, decoder->folders.items[folder]);
    add_path_part(path, name);
    TRY(text_error(path));
    const char *copy = arena_copy(&decoder->table->paths, path->data, path->size);
    TRY_ALLOC(copy);
    return vec_push(&decoder->table->files, name && *name ? copy : NULL);
}

static pconv_error *read_old_file(struct decoder *decoder, struct cursor *cursor, const char *name)
{
    uint64_t folder = cursor_uleb(cursor);
    cursor_uleb(cursor); /* time */
    cursor_uleb(cursor); /* size */
    return add_file(decoder, name, folder);
}

static pconv_error *read_old_names(struct decoder *decoder, struct cursor *header)
{
    const char *name;
    TRY(vec_push(&decoder->folders, decoder->program->unit_folder));
    while (*(name = cursor_string(header)))
        TRY(vec_push(&decoder->folders, name));
    TRY(vec_push(&decoder->table->files, NULL)); /* files count from 1 */
    while (*(name = cursor_string(header)))
        TRY(read_old_file(decoder, header, name));
    return NULL;
}

struct field {
    const char *text;
    uint64_t number;
};

static struct field read_field(const struct decoder *decoder, struct cursor *header, uint64_t form)
{
    struct field field = {0};
    if (form == DW_FORM_string) {
        field.text = cursor_string(header);
    } else if (form == DW_FORM_strp || form == DW_FORM_line_strp) {
        struct cursor strings =
            decoder->program->image->sections[form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR];
        cursor_take(&strings, cursor_word(header, decoder->offset_size));
        field.text = cursor_string(&strings);
    } else if (form == DW_FORM_udata) {
        field.number = cursor_uleb(header);
    } else if (form == DW_FORM_data1) {
        field.number = cursor_u8(header);
    } else if (form == DW_FORM_data2) {
        field.number = cursor_u16(header);
    } else if (form == DW_FORM_data4 || form == DW_FORM_data8) {
        field.number = cursor_word(header, form == DW_FORM_data4 ? 4 : 8);
    } else if (form == DW_FORM_data16 || form == DW_FORM_block) {
        cursor_take(header, form == DW_FORM_block ? cursor_uleb(header) : 16);
    } else {
        cursor_fail(header);
    }
    return field;
}

/* DWARF 5 lists folders and files alike: a description of the columns, then the rows. */
static pconv_error *read_described_names(struct decoder *decoder, struct cursor *header,
                                         bool are_files)
{
    unsigned columns = cursor_u8(header);
    struct cursor description = *header;
    for (unsigned i = 0; i < 2 * columns; i++)
        cursor_uleb(header);
    for (uint64_t rows = cursor_uleb(header); rows && columns && !header->overrun; rows--) {
        struct cursor column = description;
        const char *name = NULL;
        uint64_t folder = 0;
        for (unsigned i = 0; i < columns; i++) {
            uint64_t content = cursor_uleb(&column);
            struct field field = read_field(decoder, header, cursor_uleb(&column));
            if (content == DW_LNCT_path)
                name = field.text;
            else if (content == DW_LNCT_directory_index)
                folder = field.number;
        }
        TRY(are_files ? add_file(decoder, name, folder) : vec_push(&decoder->folders, name));
    }
    return NULL;
}

/* Leaves `unit` over the opcodes, or empty if the header is unusable. */
static pconv_error *read_header(struct decoder *decoder, struct cursor *unit)
{
    uint64_t length = cursor_u32(unit);
    decoder->offset_size = length == UINT32_MAX ? 8 : 4;
    *unit = cursor_split(unit, length == UINT32_MAX ? cursor_u64(unit) : length);
    decoder->version = cursor_u16(unit);
    if (decoder->version >= 5)
        cursor_take(unit, 2); /* the sizes of addresses and segments */
    struct cursor header = cursor_split(unit, cursor_word(unit, decoder->offset_size));
    decoder->instruction_size = cursor_u8(&header);
    cursor_take(&header, decoder->version >= 4 ? 2 : 1); /* VLIW width, default is_stmt */
    uint8_t line_base = cursor_u8(&header);
    decoder->line_base = line_base < 128 ? line_base : line_base - 256;
    decoder->line_range = cursor_u8(&header);
    decoder->opcode_base = cursor_u8(&header);
    decoder->operand_counts = cursor_take(&header, (uint8_t)(decoder->opcode_base - 1));
    if (decoder->version < 2 || decoder->version > 5 || !decoder->line_range ||
        !decoder->opcode_base)
        cursor_fail(&header);
    if (decoder->version < 5) {
        TRY(read_old_names(decoder, &header));
    } else {
        TRY(read_described_names(decoder, &header, false));
        TRY(read_described_names(decoder, &header, true));
    }
    if (header.overrun) {
        decoder->table->files.count = 0;
        cursor_fail(unit);
    }
    return NULL;
}

/* Of several rows at one address, the last describes the instruction there. */
static pconv_error *emit_row(struct decoder *decoder)
{
    struct line_table *table = decoder->table;
    if (table->rows.count > decoder->sequence_start &&
        vec_last(&table->rows)->address == decoder->row.address)
        table->rows.count--;
    TRY(vec_push(&table->rows, decoder->row));
    decoder->row.discriminator = 0;
    return NULL;
}

static pconv_error *end_sequence(struct decoder *decoder)
{
    struct line_table *table = decoder->table;
    struct line_sequence sequence = {decoder->sequence_start,
                                     table->rows.count - decoder->sequence_start};
    uint64_t start = sequence.rows ? table->rows.items[sequence.first_row].address : 0;
    if (sequence.rows && range_map_find(decoder->program->code, start) != NO_ID) {
        TRY(range_map_add(&table->sequence_at, start, decoder->row.address,
                          (uint32_t)table->sequences.count));
        TRY(vec_push(&table->sequences, sequence));
        decoder->sequence_start = table->rows.count;
    }
    table->rows.count = decoder->sequence_start;
    decoder->row = (struct line_row){.file = 1, .line = 1};
    return NULL;
}

static pconv_error *run_extended(struct decoder *decoder, struct cursor *opcodes)
{
    struct cursor operands = cursor_split(opcodes, cursor_uleb(opcodes));
    switch (cursor_u8(&operands)) {
    case DW_LNE_end_sequence:
        return end_sequence(decoder);
    case DW_LNE_set_address:
        decoder->row.address = cursor_word(&operands, operands.left);
        return NULL;
    case DW_LNE_define_file:
        return read_old_file(decoder, &operands, cursor_string(&operands));
    case DW_LNE_set_discriminator:
        decoder->row.discriminator = (uint32_t)cursor_uleb(&operands);
        return NULL;
    default:
        return NULL;
    }
}

static pconv_error *run_opcode(struct decoder *decoder, struct cursor *opcodes)
{
    struct line_row *row = &decoder->row;
    uint64_t step = decoder->instruction_size;
    unsigned opcode = cursor_u8(opcodes);
    if (opcode >= decoder->opcode_base) {
        unsigned special = opcode - decoder->opcode_base;
        row->address += step * (special / decoder->line_range);
        row->line += (uint32_t)decoder->line_base + special % decoder->line_range;
        return emit_row(decoder);
    }
    switch (opcode) {
    case 0:
        return run_extended(decoder, opcodes);
    case DW_LNS_copy:
        return emit_row(decoder);
    case DW_LNS_advance_pc:
        row->address += step * cursor_uleb(opcodes);
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_sleb(opcodes);
        break;
    case DW_LNS_set_file:
        row->file = (uint32_t)cursor_uleb(opcodes);
        break;
    case DW_LNS_set_column:
        row->column = (uint32_t)cursor_uleb(opcodes);
        break;
    case DW_LNS_const_add_pc:
        row->address += step * ((255U - decoder->opcode_base) / decoder->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_u16(opcodes);
        break;
    default:
        for (unsigned i = 0; i < decoder->operand_counts[opcode - 1]; i++)
            cursor_uleb(opcodes);
    }
    return NULL;
}

pconv_error *line_table_read(struct line_table *table, const struct line_program *program)
{
    SCOPED(decoder_deinit)
    struct decoder decoder = {.table = table, .program = program, .row = {.file = 1, .line = 1}};
    struct cursor opcodes = program->image->sections[DEBUG_LINE];
    cursor_take(&opcodes, program->offset);
    TRY(read_header(&decoder, &opcodes));
    while (opcodes.left && !program->wants_only_files)
        TRY(run_opcode(&decoder, &opcodes));
    return range_map_seal(&table->sequence_at);
}

void line_table_deinit(struct line_table *table)
{
    free(table->files.items);
    free(table->rows.items);
    free(table->sequences.items);
    range_map_deinit(&table->sequence_at);
    arena_deinit(&table->paths);
    *table = (struct line_table){0};
}

const struct line_row *line_table_find(const struct line_table *table, uint64_t address)
{
    uint32_t id = range_map_find(&table->sequence_at, address);
    if (id == NO_ID)
        return NULL;
    const struct line_row *rows = &table->rows.items[table->sequences.items[id].first_row];
    size_t before = count_up_to(rows, table->sequences.items[id].rows, sizeof *rows, address);
    return before ? &rows[before - 1] : NULL;
}
