#include "formats/common/chunked_text.h"

#include "base/parallel.h"

#define CHUNK_SIZE ((uint64_t)2 << 20)

static pconv_error *read_piece(void *context, unsigned lane, size_t number, struct chunk *chunk)
{
    const struct chunked_text *text = context;
    struct text_worker *worker = &text->workers[lane];
    worker->end = (number + 1) * CHUNK_SIZE;
    TRY(line_reader_seek(&worker->lines, number * CHUNK_SIZE));
    return text->read_chunk(text->layout, worker, chunk);
}

static pconv_error *collect_bad_lines(void *context, unsigned lane, size_t number)
{
    (void)number;
    struct chunked_text *text = context;
    bad_lines_move(&text->bad, &text->workers[lane].bad);
    return NULL;
}

pconv_error *chunked_text_read(struct chunked_text *text, pconv_builder *builder)
{
    unsigned lanes = builder_lanes(builder);
    AUTO_FREE struct text_worker *workers = text->workers =
        aligned_alloc(_Alignof(struct text_worker), lanes * sizeof *workers);
    TRY_ALLOC(workers);
    for (unsigned i = 0; i < lanes; i++)
        workers[i] = (struct text_worker){{text->input}};
    struct chunk_reader reader = {.count = tasks_for(text->input->size, CHUNK_SIZE),
                                  .context = text,
                                  .read = read_piece,
                                  .describe_frame = text->describe_frame,
                                  .describe_event = text->describe_event,
                                  .after = collect_bad_lines};
    pconv_error *error = builder_read_chunks(builder, &reader);
    for (unsigned i = 0; i < lanes; i++) {
        line_reader_deinit(&workers[i].lines);
        for (size_t j = 0; j < COUNT_OF(workers->scratch); j++)
            free(workers[i].scratch[j].data);
    }
    TRY(error);
    return bad_lines_report(&text->bad, text->input, builder_feedback(builder), text->expected);
}
